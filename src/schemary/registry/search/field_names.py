"""Field names for searches, picked out of a schema's text: parsing every schema would take far longer."""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from schemary.registry.engine.schema_rows import Content
from schemary.runtime.cache import SizedCache
from schemary.runtime.yielding import job_turn

_names: SizedCache[str, tuple[str, str]] = SizedCache(128_000_000, seconds=600)
_reading_ahead: dict[asyncio.AbstractEventLoop, asyncio.Task[None]] = {}
_MOST_AHEAD, _LARGEST_AHEAD = 100_000, 20_000
"""Schemas, and the characters of each."""
_DELAY_SECONDS = 0.05
"""Lets the reply leave first."""
_REST_SECONDS = 30
"""Between two rounds, or each key that is typed in the search box would start one."""


def read_ahead(contents: Iterable[Content]) -> None:
    """In the background, so that the names are known by the time that the user has typed a search."""

    async def read() -> None:
        await asyncio.sleep(_DELAY_SECONDS)
        for content in islice(contents, _MOST_AHEAD):
            await job_turn()
            if len(content.text) <= _LARGEST_AHEAD and _names.get(content.guid) is None:
                _extracted(content)
        await asyncio.sleep(_REST_SECONDS)

    if (loop := asyncio.get_running_loop()) not in _reading_ahead:
        _reading_ahead[loop] = loop.create_task(read())
        _reading_ahead[loop].add_done_callback(lambda _: _reading_ahead.pop(loop))


def finder(text: str) -> Callable[[Content], str | None]:
    """Gives the first field whose name holds `text`, which is in lower case."""
    endings = {format: re.compile(re.escape(text) + ending).findall for format, ending in _NAME_ENDINGS.items()}

    def field_in(content: Content) -> str | None:
        if (known := _names.get(content.guid)) is None:
            lowered, ending = content.text.lower(), endings.get(content.format)
            if text not in lowered or (ending and not any(ending(lowered))):
                return None
            known = _extracted(content)
        if (at := known[0].find(text)) < 0:
            return None
        line = known[0].count("\n", 0, at)
        return known[1].split("\n", line + 1)[line]

    return field_in


def _extracted(content: Content) -> tuple[str, str]:
    """One name a line: in lower case, and as written."""
    found = "\n".join(_FINDERS.get(content.format, _properties)(content.text))
    lowered = found.lower()
    return _names.put(content.guid, (found if lowered == found else lowered, found), 2 * len(found) + 200)


def _properties(text: str) -> Iterator[str]:
    try:
        pending: list[Any] = [msgspec.json.decode(text)]
    except (msgspec.DecodeError, RecursionError):
        yield from _YAML_KEY.findall(text)
        return
    # The list grows as it is gone through, which walks the whole document without recursion.
    left = text.count('"properties"')
    for node in pending:
        if not left:
            return
        if type(node) is dict:
            if "properties" in node and type(properties := node.pop("properties")) is dict:
                left -= 1
                yield from properties
                pending += properties.values()
            pending += node.values()
        elif type(node) is list:
            pending += node


_NAME_ENDINGS = {"JSON": r'(?:[^"\\]++|\\.)*+("\s*+:)?', "PROTOBUF": r"\w*+( = \d)?"}
"""The rest of a word, and in a group what follows it if it is a name. Most schemas are ruled out by this alone."""
_YAML_KEY = re.compile(r"^ ++([\w-]++):(?=\s*+(?:\{|type:|\$ref:))", re.MULTILINE)
_ELEMENTS = re.compile(r"""<(?:\w++:)?(?:element|attribute)\s[^<>]*?\bname=["']([^"']++)""").findall
_FINDERS: dict[str, Callable[[str], Iterable[str]]] = {
    # As Avro is stored, a field starts with its name, and a named type with its kind.
    "AVRO": re.compile(r'\{\s*+"name"\s*+:\s*+"([^"]++)').findall,
    "PROTOBUF": re.compile(r" (?<=[\w>] )(\w++) = \d").findall,
    "GRAPHQL": re.compile(r"\b(\w++)\s*+[(:]").findall,
    "KCONNECT": re.compile(r'"field"\s*+:\s*+"([^"]++)').findall,
    "XSD": _ELEMENTS,
    "WSDL": _ELEMENTS,
}
