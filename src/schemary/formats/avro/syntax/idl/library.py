"""The named types of an IDL file and of all that it imports, and any of them as a schema that stands alone.

Each named type is written out where it is first used, as in `avro-tools idl2schemata` and in a generated class. So
the schema needs no references, and types may use each other in a cycle.
"""

from typing import Any

from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.idl.model import Branches, Contents, InvalidIdl, Node, Part, Place, Use, namespace_of
from schemary.formats.avro.syntax.model import PRIMITIVES
from schemary.formats.limits import MAX_NESTING
from schemary.formats.text import jsontext


class Library:
    def __init__(self, files: list[Contents]) -> None:
        self.types: dict[str, Node] = {}
        declared = [node for file in files for node in file.types]
        for node in declared:
            self.types.setdefault(node.name, node)
        for use in (use for file in files for use in file.uses):
            self._link(use)
        for node in declared:
            first = self.types[node.name]
            if first is not node and _outline(first) != _outline(node):
                other = first.place.position()
                reason = f"{node.name} is defined twice, in different ways; see {other.file}:{other.line}"
                raise InvalidIdl(reason, node.place)

    def _link(self, use: Use) -> None:
        if use.name in self.types:
            return
        if use.fallback in self.types:
            use.name = use.fallback
            return
        from difflib import get_close_matches

        short = use.name.rpartition(".")[2]
        close = [name for name in self.types if name.rpartition(".")[2] == short]
        close += get_close_matches(short[:200].lower(), PRIMITIVES, 1, 0.7)
        close += get_close_matches(use.name[:200], [*self.types][:500], 1, 0.9)
        advice = f"did you mean {quote(close[0])}?" if close else "declare it, or import the file that does"
        raise InvalidIdl(f"unknown type {quote(use.name, 200)}; {advice}", use.place)


class Written:
    """A schema's JSON, and where each part of it was declared."""

    def __init__(self, library: Library, root: Part) -> None:
        self._types = library.types
        self._places: dict[str, Place] = {}
        self._first_uses: dict[str, Place] = {}
        self._defined: set[str] = set()
        self.text = jsontext.dumps(self._data(root, "", "", 0), doubles=True)

    def place(self, pointer: str, *, of_use: bool = False) -> Place:
        """A type's first use has the same pointer as its definition; `of_use` says which is meant."""
        if of_use and pointer in self._first_uses:
            return self._first_uses[pointer]
        while pointer not in self._places:
            pointer = pointer.rpartition("/")[0]
        return self._places[pointer]

    def _data(self, part: Part, namespace: str, pointer: str, depth: int) -> Any:
        self._places[pointer] = part.place
        if isinstance(part, Branches):
            return [self._data(each, namespace, f"{pointer}/{n}", depth + 1) for n, each in enumerate(part.items)]
        if depth > jsontext.MAX_JSON_DEPTH:
            raise InvalidIdl(f"types are nested too deeply here; the limit is {MAX_NESTING} levels", part.place)
        if isinstance(part, Use):
            if part.name in self._defined:
                return _relative(part.name, namespace)
            self._defined.add(part.name)
            node = self._types[part.name]
            self._first_uses[pointer], self._places[pointer] = part.place, node.place
            return self._object(node, namespace, pointer, depth)
        if len(part.attributes) == 1 and isinstance(part.attributes["type"], str):
            return part.attributes["type"]
        return self._object(part, namespace, pointer, depth)

    def _object(self, node: Node, namespace: str, pointer: str, depth: int) -> dict[str, Any]:
        data: dict[str, Any] = {}
        if node.name:
            data = {"type": node.attributes["type"], "name": node.name.rpartition(".")[2]}
            if namespace_of(node.name) != namespace:
                namespace = data["namespace"] = namespace_of(node.name)
        for key, value in node.attributes.items():
            is_part = isinstance(value, Part)
            data[key] = self._data(value, namespace, f"{pointer}/{key}", depth + 1) if is_part else value
        if node.name and isinstance(data.get("aliases"), list):
            data["aliases"] = [
                _relative(each, namespace) if isinstance(each, str) else each for each in data["aliases"]
            ]
        for key, place in node.places.items():
            self._places[f"{pointer}/{key}"] = place
        return data


def _relative(name: str, namespace: str) -> str:
    return name.rpartition(".")[2] if namespace_of(name) == namespace else name


def _outline(part: Any) -> Any:
    """What must be equal for Java to take two definitions as one."""
    if isinstance(part, Use):
        return part.name
    if isinstance(part, Branches):
        return [_outline(each) for each in part.items]
    if isinstance(part, Node):
        return {key: _outline(value) for key, value in part.attributes.items() if key not in ("doc", "aliases")}
    return part
