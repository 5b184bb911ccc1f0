"""JSON laid out for reading."""

import re
from itertools import accumulate
from typing import Any

import msgspec

_MOST_LAID_OUT = 4_000_000
"""Characters, and also levels of indentation summed over the lines: indenting multiplies a text by its depth."""

_STRINGS = re.compile(rb'"(?:[^"\\\n]|\\.)*+"?')
_DEEPER = dict(zip(b"[{,}]", (1, 1, 0, -1, -1), strict=True))
_NO_BREAK = bytes(byte for byte in range(256) if byte not in _DEEPER)
_SNUG_WIDTH = 44
_PLAIN_LIST = re.compile(r"\[\n((?: ++[^\]\n].*+(?<![\[{])\n)++) *+\]")


def pretty_json(value: Any) -> str:
    return _indented(msgspec.json.encode(value, enc_hook=str))


def snug_json(value: Any, indent: str = "") -> str:
    """In few lines, for an example that should be seen whole: what fits on one line stays on it."""
    line = msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    if len(line) <= _SNUG_WIDTH or len(indent) > _SNUG_WIDTH or not isinstance(value, dict | list):
        return line
    inner = indent + "  "
    pairs = (
        [(f"{snug_json(key)}: ", item) for key, item in value.items()]
        if isinstance(value, dict)
        else [("", item) for item in value]
    )
    return (
        f"{line[0]}\n"
        + ",\n".join(inner + key + snug_json(item, inner) for key, item in pairs)
        + f"\n{indent}{line[-1]}"
    )


def laid_out(text: str) -> str:
    """Registries keep JSON on one line. Any other text is left as its author wrote it."""
    try:
        return text if "\n" in text.strip() else _indented(text.encode())
    except (msgspec.DecodeError, RecursionError):
        return text


def _indented(json: bytes) -> str:
    """A short list of plain values, such as a union, stays on one line."""

    def joined(found: re.Match[str]) -> str:
        line = "[" + " ".join(item.strip() for item in found[1].split("\n")).strip() + "]"
        return line if len(line) <= 70 else found[0]

    if len(json) > _MOST_LAID_OUT or _levels(json) > _MOST_LAID_OUT:
        return json.decode()
    return _PLAIN_LIST.sub(joined, msgspec.json.format(json, indent=2).decode())


def _levels(json: bytes) -> int:
    return sum(accumulate(_DEEPER[byte] for byte in _STRINGS.sub(b"", json).translate(None, _NO_BREAK)))
