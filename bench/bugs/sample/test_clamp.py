import unittest

from clamp import clamp


class Test(unittest.TestCase):
    def test_clamp(self) -> None:
        self.assertEqual(clamp(5, 0, 9), 5)
        self.assertEqual(clamp(-1, 0, 9), 0)
        self.assertEqual(clamp(12, 0, 9), 9)
