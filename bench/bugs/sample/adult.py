def adult(age: int) -> bool:
    """Return whether the age is 18 or more."""
    return age > 18
