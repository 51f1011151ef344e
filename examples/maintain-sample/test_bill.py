import unittest

from bill import split, with_tip


class BillTest(unittest.TestCase):
    def test_tip(self) -> None:
        self.assertEqual(with_tip(1999, 15), 2299)

    def test_even_split(self) -> None:
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_odd_cents(self) -> None:
        self.assertEqual(split(1001, 3), [334, 334, 333])

    def test_nobody(self) -> None:
        with self.assertRaises(ValueError):
            split(100, 0)
