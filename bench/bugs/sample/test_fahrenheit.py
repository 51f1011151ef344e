import unittest

from fahrenheit import fahrenheit


class Test(unittest.TestCase):
    def test_fahrenheit(self) -> None:
        self.assertEqual(fahrenheit(100), 212)
        self.assertEqual(fahrenheit(0), 32)
