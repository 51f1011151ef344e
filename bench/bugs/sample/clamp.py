def clamp(x: int, low: int, high: int) -> int:
    """Return x, held between low and high."""
    return min(low, max(x, high))
