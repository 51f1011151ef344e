import unittest

from leap import leap


class Test(unittest.TestCase):
    def test_leap(self) -> None:
        self.assertEqual(leap(2000), True)
        self.assertEqual(leap(1900), False)
        self.assertEqual(leap(2024), True)
        self.assertEqual(leap(2023), False)
