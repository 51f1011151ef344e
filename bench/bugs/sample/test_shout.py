import unittest

from shout import shout


class Test(unittest.TestCase):
    def test_shout(self) -> None:
        self.assertEqual(shout("Hi"), "HI!")
