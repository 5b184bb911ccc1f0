"""Where a `$ref` points within one document: pointers, `$id`s and anchors. Nothing is ever fetched."""

from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from schemary.formats import effort
from schemary.formats.text import jsonpointer

_LONG_URI = 2048

_DATA_KEYWORDS = frozenset({"enum", "const", "default", "examples"})
_NAME_KEYWORDS = frozenset({"properties", "patternProperties", "definitions", "$defs"})


class Place(NamedTuple):
    raw: Any
    keys: tuple[str | int, ...]
    base: str
    """The URI in force around `raw`."""


def join(base: str, reference: str) -> str:
    """Without the fragment."""
    effort.check()
    try:
        uri = urljoin(base, reference.partition("#")[0])
    except ValueError:
        return reference
    # Every subschema below would copy a long one, so a digest stands for most of it.
    return uri if len(uri) <= _LONG_URI else f"/{sha256(uri.encode()).hexdigest()}/{uri[-_LONG_URI // 2 :]}"


class Addresses:
    def __init__(self, data: Any, draft: int) -> None:
        self.top = Place(data, (), "")
        self.id_keyword = "id" if draft == 4 else "$id"
        self.uri = self.base_within(data, "")

    def base_within(self, raw: Any, base: str) -> str:
        own = raw.get(self.id_keyword) if type(raw) is dict else None
        return join(base, own) if type(own) is str else base

    def holds(self, uri: str) -> bool:
        return uri == self.uri or (uri, "") in self._named

    def find(self, uri: str, fragment: str) -> Place | None:
        fragment = unquote(fragment)
        if fragment and not fragment.startswith("/"):
            return self._named.get((uri, fragment))
        start = self.top if uri == self.uri else self._named[uri, ""]
        found = self._follow(start, fragment)
        if found is None and fragment.startswith("/$defs/"):
            # Confluent lets `$defs` stand for `definitions` in every draft.
            return self._follow(start, "/definitions" + fragment.removeprefix("/$defs"))
        return found

    def _follow(self, place: Place, fragment: str) -> Place | None:
        raw, keys, base = place
        if (way := jsonpointer.follow(raw, fragment)) is None:
            return None
        for key, value in way:
            raw, keys, base = value, (*keys, key), self.base_within(raw, base)
        return Place(raw, keys, base)

    @cached_property
    def _named(self) -> dict[tuple[str, str], Place]:
        named: dict[tuple[str, str], Place] = {}
        pending = [self.top]
        while pending:
            raw, keys, outer = place = pending.pop()
            if type(raw) is list:
                pending += (Place(item, (*keys, n), outer) for n, item in enumerate(raw) if type(item) is dict)
            elif type(raw) is dict:
                base = self.base_within(raw, outer)
                if base != outer:
                    named.setdefault((base, ""), place)
                own = raw.get(self.id_keyword)
                for anchor in (
                    raw.get("$anchor"),
                    raw.get("$dynamicAnchor"),
                    type(own) is str and own.partition("#")[2],
                ):
                    if anchor and type(anchor) is str:
                        named.setdefault((base, anchor), place)
                skipped = () if keys and keys[-1] in _NAME_KEYWORDS else _DATA_KEYWORDS
                pending += (
                    Place(child, (*keys, key), base)
                    for key, child in raw.items()
                    if type(child) in (dict, list) and key not in skipped
                )
        return named
