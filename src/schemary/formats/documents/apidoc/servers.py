"""The addresses at which an API is served."""

import re
from itertools import islice, product
from typing import NamedTuple

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.findings import Direction

MAX_ADDRESSES = 1000
"""Written out for one server, from the values of its variables. With more, it equals only a server just like it."""

_VARIABLE = re.compile(r"\{([^{}]*)\}")
_URL = re.compile(r"(?:(?:([^:/]*):)?//([^/]*))?(.*)", re.DOTALL)
_USUAL_PORTS = {"http": ":80", "https": ":443"}


class Address(NamedTuple):
    """An empty scheme or host is that of wherever the document is served, and so may be any."""

    scheme: str
    host: str
    path: str

    @classmethod
    def of(cls, url: str) -> "Address":
        parts = _URL.fullmatch(url)
        assert parts is not None
        scheme, host = (parts[1] or "").lower(), (parts[2] or "").lower()
        return cls(scheme, host.removesuffix(_USUAL_PORTS.get(scheme, "")), parts[3].rstrip("/"))

    def __str__(self) -> str:
        return f"{self.scheme}://" * bool(self.scheme) + self.host + self.path or "/"

    def may_be(self, other: "Address") -> bool:
        return self.path == other.path and all(
            a == b or not (a and b) for a, b in zip(self[:2], other[:2], strict=True)
        )


def addresses(template: str, server: Cursor) -> list[Address]:
    """With each value that the server's variables list, or else their defaults."""
    choices = {name: _values(server.at("variables", name), name) for name in _VARIABLE.findall(template)}
    chosen = list(islice(product(*choices.values()), MAX_ADDRESSES + 1))
    if len(chosen) > MAX_ADDRESSES:
        return [Address("", "", f"{template} with {choices}")]
    return [Address.of(_filled(template, dict(zip(choices, values, strict=True)))) for values in chosen]


def unserved(offered: dict[Address, Cursor], used: dict[Address, Cursor], direction: Direction) -> list[Address]:
    """The addresses that are lost. A new one beside an old one strands nobody, so forward one in common will do."""
    lost = [each for each in used if each not in offered and not any(map(each.may_be, offered))]
    return lost if direction == "backward" or len(lost) == len(used) else []


def _values(variable: Cursor, name: str) -> list[str]:
    listed = [str(each.value) for each in variable.at("enum").elements()]
    return listed or [str(variable.raw("default").value) if variable.raw("default").present else f"{{{name}}}"]


def _filled(template: str, values: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda found: values[found[1]], template)
