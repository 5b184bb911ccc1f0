"""Phrases that the CLI and the console share."""


def counted(count: int, noun: str) -> str:
    """As in `1 version` and `1,200 versions`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
