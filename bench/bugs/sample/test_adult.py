import unittest

from adult import adult


class Test(unittest.TestCase):
    def test_adult(self) -> None:
        self.assertEqual(adult(18), True)
        self.assertEqual(adult(17), False)
        self.assertEqual(adult(40), True)
