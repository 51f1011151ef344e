import unittest

from total import total


class Test(unittest.TestCase):
    def test_total(self) -> None:
        self.assertEqual(total(4), 10)
        self.assertEqual(total(1), 1)
