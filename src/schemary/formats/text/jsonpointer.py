"""JSON Pointers (RFC 6901): writing one, and following one through data."""

from typing import Any

Key = str | int


def pointer(*keys: Key) -> str:
    return "".join(["/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys])


def steps(path: str) -> list[str]:
    """The keys that `pointer` was given, as text."""
    return [token.replace("~1", "/").replace("~0", "~") for token in path.split("/")[1:]]


def follow(data: Any, path: str) -> list[tuple[Key, Any]] | None:
    """Each key on the way with the value under it, or None if the pointer leads nowhere."""
    first, *tokens = path.split("/")
    way = []
    for token in tokens:
        key: Key = token.replace("~1", "/").replace("~0", "~")
        if type(data) is list and token.isdecimal() and len(token) < 10 and int(token) < len(data):
            key = int(token)
        elif type(data) is not dict or key not in data:
            return None
        data = data[key]
        way.append((key, data))
    return None if first else way
