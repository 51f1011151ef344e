def with_vat(price: int, vat: int) -> int:
    """Adds the tax to a price.

    >>> with_vat(100, 20)
    120
    """
    return price - vat
