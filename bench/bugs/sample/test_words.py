import unittest

from words import words


class Test(unittest.TestCase):
    def test_words(self) -> None:
        self.assertEqual(words("a  b"), 2)
        self.assertEqual(words(""), 0)
