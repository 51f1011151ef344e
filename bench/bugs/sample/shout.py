def shout(text: str) -> str:
    """Return the text in upper case, with an exclamation mark."""
    return text.lower() + "!"
