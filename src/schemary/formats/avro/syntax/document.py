"""A schema's JSON, and places within it."""

from functools import cached_property
from typing import Any

from schemary.formats.errors import InvalidSchema
from schemary.formats.text import jsontext

STRUCTURAL = {"type", "fields", "items", "values"}
"""The attributes that hold types."""


class Document:
    def __init__(self, text: str, *, deepest: int = jsontext.MAX_JSON_DEPTH) -> None:
        self.size, self.has_comments = len(text), False
        try:
            self.data: Any = jsontext.loads(text, deepest=deepest)
        except InvalidSchema:
            # Java Avro allows comments, and many files open with a licence in one.
            self.data = jsontext.loads(jsontext.without_comments(text), deepest=deepest)
            self.has_comments = True

    def pointer(self, source: object) -> str | None:
        """The JSON Pointer of an object that defines a type or a field. None if it is in another document."""
        steps = []
        while source is not self.data:
            if id(source) not in self._parents:
                return None
            source, key = self._parents[id(source)]
            steps.append(f"/{key}")
        return "".join(reversed(steps))

    def at(self, pointer: str) -> Any:
        data = self.data
        for key in pointer.split("/")[1:]:
            data = data[int(key) if isinstance(data, list) else key]
        return data

    @cached_property
    def _parents(self) -> dict[int, tuple[object, str | int]]:
        parents: dict[int, tuple[object, str | int]] = {}
        pending = [self.data] if isinstance(self.data, dict | list) else []
        for parent in pending:
            keys = range(len(parent)) if isinstance(parent, list) else parent.keys() & STRUCTURAL
            for key in keys:
                if isinstance(child := parent[key], dict | list):
                    parents[id(child)] = parent, key
                    pending.append(child)
        return parents


def quote(data: Any, limit: int = 60) -> str:
    """As `jsontext.excerpt`, but for whatever a caller may hand to a codec, even if it is not JSON."""
    import json

    try:
        text = json.dumps(data, ensure_ascii=False, default=repr)
    except (TypeError, ValueError, RecursionError):
        return f"this {type(data).__name__}"
    return (text if len(text) <= limit else text[: limit - 3] + "...").encode(errors="backslashreplace").decode()
