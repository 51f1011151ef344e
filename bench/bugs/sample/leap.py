def leap(year: int) -> bool:
    """Return whether a year is a leap year in the Gregorian calendar."""
    return year % 4 == 0 and year % 100 != 0
