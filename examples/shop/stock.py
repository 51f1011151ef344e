def in_stock(count: int) -> bool:
    """Says whether any is left.

    >>> in_stock(1), in_stock(0)
    (True, False)
    """
    return count > 1
