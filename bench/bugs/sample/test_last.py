import unittest

from last import last


class Test(unittest.TestCase):
    def test_last(self) -> None:
        self.assertEqual(last([1, 2, 3]), 3)
        self.assertEqual(last([7]), 7)
