import unittest

from mean import mean


class Test(unittest.TestCase):
    def test_mean(self) -> None:
        self.assertEqual(mean([1, 2]), 1.5)
        self.assertEqual(mean([4]), 4)
