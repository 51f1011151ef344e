import unittest

from top import top


class Test(unittest.TestCase):
    def test_top(self) -> None:
        self.assertEqual(top([2, 9, 5], 2), [9, 5])
