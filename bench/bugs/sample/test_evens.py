import unittest

from evens import evens


class Test(unittest.TestCase):
    def test_evens(self) -> None:
        self.assertEqual(evens([1, 2, 3, 4]), [2, 4])
