def evens(values: list[int]) -> list[int]:
    """Return the even values."""
    return [v for v in values if v % 2 == 1]
