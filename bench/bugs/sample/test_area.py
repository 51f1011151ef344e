import unittest

from area import area


class Test(unittest.TestCase):
    def test_area(self) -> None:
        self.assertEqual(area(3, 4), 12)
        self.assertEqual(area(5, 1), 5)
