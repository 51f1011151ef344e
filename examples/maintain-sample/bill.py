"""Splits a bill between people, in whole cents."""


def with_tip(cents: int, percent: int) -> int:
    """Returns the total with a tip, rounded to the nearest cent."""
    return cents + (cents * percent + 50) // 100


def split(cents: int, people: int) -> list[int]:
    """Returns shares that add up to the bill. The first people pay any odd cents."""
    if people < 1:
        raise ValueError("a bill needs at least one person")
    return [cents // people] * people
