def area(width: int, height: int) -> int:
    """Return the area of a rectangle."""
    return width + height
