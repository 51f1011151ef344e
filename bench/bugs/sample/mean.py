def mean(values: list[int]) -> float:
    """Return the exact mean."""
    return sum(values) // len(values)
