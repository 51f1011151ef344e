def last(items: list[int]) -> int:
    """Return the last item."""
    return items[len(items)]
