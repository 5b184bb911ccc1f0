"""Where a `$ref` points within one document: pointers, `$id`s and anchors. Nothing is ever fetched."""

from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, uses_relative

from schemary.formats import effort
from schemary.formats.jsonschema.syntax import drafts
from schemary.formats.text import jsonpointer, jsontext

_LONG_URI = 2048

_ANCHORS = ("$anchor", "$dynamicAnchor")
IDENTIFIERS = ("$schema", "$id", "id", "$recursiveAnchor", *_ANCHORS)
"""Keywords that say what a resource is and how it is addressed."""

_DATA_KEYWORDS = frozenset({"enum", "const", "default", "examples"})
_NAME_KEYWORDS = frozenset(
    {"properties", "patternProperties", "definitions", "$defs", "dependentSchemas", "dependencies"}
)


class Place(NamedTuple):
    raw: Any
    keys: tuple[str | int, ...]
    base: str
    """The URI in force around `raw`."""


def join(base: str, reference: str) -> str:
    """Without the fragment."""
    effort.check()
    try:
        uri = _joined(base, reference.partition("#")[0])
    except ValueError:
        return reference
    # Every subschema below would copy a long one, so a digest stands for most of it.
    return uri if len(uri) <= _LONG_URI else f"/{sha256(uri.encode()).hexdigest()}/{uri[-_LONG_URI // 2 :]}"


def _joined(base: str, reference: str) -> str:
    scheme, _, rest = base.partition(":")
    if scheme in uses_relative or "/" not in rest or ":" in reference.partition("/")[0]:
        return urljoin(base, reference)
    # Python resolves paths only under the schemes that it knows, which Iglu's and many a company's are not.
    authority = "" if rest.startswith("//") else "//host/"
    return scheme + ":" + urljoin(f"http:{authority}{rest}", reference).removeprefix(f"http:{authority}")


class Addresses:
    def __init__(self, data: Any, draft: int) -> None:
        self.top = Place(data, (), "")
        self._draft = draft
        self.id_keyword = "id" if draft == 4 else "$id"
        self.uri = self.base_within(data, "")

    def base_within(self, raw: Any, base: str) -> str:
        if type(raw) is not dict:
            return base
        keyword = self.id_keyword
        if "$schema" in raw and self._draft >= 2019 and drafts.draft_within(raw, self._draft) == 4:
            keyword = "id"
        return join(base, own) if type(own := raw.get(keyword)) is str else base

    def draft_around(self, keys: tuple[str | int, ...]) -> int:
        raw, draft = self.top.raw, self._draft
        for key in keys if draft >= 2019 else ():
            raw, draft = raw[key], drafts.draft_within(raw, draft)
        return draft

    def dynamic_anchors(self, uri: str) -> dict[str, Place]:
        """Those of one resource. `$recursiveAnchor` counts only at its top, and has an empty name."""
        anchors = dict(self._dynamic.get(uri, ()))
        top = self.find(uri, "") if self.holds(uri) else None
        if top and type(top.raw) is dict and top.raw.get("$recursiveAnchor") is True:
            anchors[""] = top
        return anchors

    @cached_property
    def _dynamic(self) -> dict[str, dict[str, Place]]:
        by_resource: dict[str, dict[str, Place]] = {}
        for (uri, name), place in self._named.items():
            if name and place.raw.get("$dynamicAnchor") == name:
                by_resource.setdefault(uri, {})[name] = place
        return by_resource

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
        for place, base in self.subschemas() if self._may_name_a_part() else [(self.top, self.uri)]:
            if base != place.base:
                named.setdefault((base, ""), place)
            own = place.raw.get(self.id_keyword)
            for anchor in (*map(place.raw.get, _ANCHORS), type(own) is str and own.partition("#")[2]):
                if anchor and type(anchor) is str:
                    named.setdefault((base, anchor), place)
        return named

    def _may_name_a_part(self) -> bool:
        """Most documents name at most themselves, which their text shows far sooner than a walk would."""
        top = self.top.raw
        if type(top) is not dict:
            return True
        own = sum(type(top.get(keyword)) is str for keyword in ("$id", "id", *_ANCHORS))
        text = jsontext.dumps(top)
        return text.count('"$id":"') + text.count('"id":"') + text.count('nchor":"') > own

    def subschemas(self) -> Iterator[tuple[Place, str]]:
        """Each object that a reference could use as a schema, with the URI in force inside it."""
        pending = [self.top]
        while pending:
            raw, keys, outer = place = pending.pop()
            if type(raw) is list:
                pending += (Place(item, (*keys, n), outer) for n, item in enumerate(raw) if type(item) is dict)
            elif type(raw) is dict:
                base = self.base_within(raw, outer)
                yield place, base
                for key, child in raw.items():
                    if key in _NAME_KEYWORDS and type(child) is dict:
                        pending += (Place(member, (*keys, key, name), base) for name, member in child.items())
                    elif type(child) in (dict, list) and key not in _DATA_KEYWORDS:
                        pending.append(Place(child, (*keys, key), base))
