def top(scores: list[int], n: int) -> list[int]:
    """Return the n highest scores, the highest first."""
    return sorted(scores)[:n]
