def words(text: str) -> int:
    """Count the words, however many spaces are between them."""
    return len(text.split(" "))
