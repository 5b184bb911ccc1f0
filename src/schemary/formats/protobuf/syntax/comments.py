"""Telling whether printing a .proto file dropped comments, without reading it again."""


def has_comments(written: str, printed: str) -> bool:
    """Slashes in a string are in both texts. A descriptor in base64 may have slashes too, but it has no statement."""
    return _openings(written) > _openings(printed) and (";" in written or "{" in written)


def _openings(text: str) -> int:
    return text.count("//") + text.count("/*") if "/" in text else 0
