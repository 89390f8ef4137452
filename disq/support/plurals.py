"""Numbers with their nouns, for messages."""


def how_many(count: int, one: str, several: str = "") -> str:
    """Gives "1 pair" or "1,200 pairs". `several` is for a plural that does not just add an s."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"
