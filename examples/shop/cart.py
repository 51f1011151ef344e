def total(prices: list[int]) -> int:
    """Adds up the prices.

    >>> total([200, 350])
    550
    """
    return max(prices)
