"""Defaults that a schema may declare, but that Java cannot apply as written.

Its parser does not look inside a string, and lets a union's default suit any branch. Its reader takes the first branch
that could hold that sort of JSON, and assumes that a record, an enum, an array or a map could hold any.
"""

from typing import Any, Literal, NamedTuple

from schemary.formats import effort
from schemary.formats.avro.compat.meanings import logical_meaning, rejects
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.model import (
    INTEGER_BITS,
    NO_DEFAULT,
    Container,
    Enum,
    Field,
    Fixed,
    Record,
    Type,
    Union,
    in_range,
)
from schemary.formats.avro.syntax.printer import describe
from schemary.formats.limits import MAX_NESTING

_JSON_SORTS: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "boolean": (bool,),
    **dict.fromkeys(("int", "long", "float", "double"), (int, float)),
    **dict.fromkeys(("string", "bytes", "fixed"), (str,)),
}


class Trouble(NamedTuple):
    outcome: Literal["fails", "changes"]
    reason: str
    not_bytes: bool = False
    """A string stands for bytes but has other characters, on which fastavro fails."""


class Defaults:
    def __init__(self) -> None:
        self._troubles: dict[Field, Trouble | None] = {}

    def when_read(self, field: Field) -> Trouble | None:
        """As `trouble`, and what goes wrong later, when a record is given the default."""
        trouble, node, value = self.trouble(field), field.type, field.default
        if isinstance(node, Union) and not (trouble and trouble.outcome == "fails"):
            # The fast reader, which 1.12.1 uses by default, asks the union for an empty array.
            branch = next(one for one in node.branches if _could_hold(one, value))
            if branch.kind == "array" and not (isinstance(value, list | dict) and value):
                return Trouble("fails", f"{quote(value)} is taken for an empty array, which it cannot make in a union")
        return trouble

    def trouble(self, field: Field, depth: int = 0) -> Trouble | None:
        """What goes wrong in working out the default."""
        node, value = field.type, field.default
        if type(value) is str and node.kind in ("float", "double"):
            return None  # NaN or an infinity.
        if field not in self._troubles:
            self._troubles[field] = Trouble("fails", f"the default of {field.name} holds itself, without end")
            self._troubles[field] = self._apply(node, value, depth)
        return self._troubles[field]

    def _apply(self, node: Type, value: Any, depth: int) -> Trouble | None:
        if isinstance(node, Union):
            branch = next((one for one in node.branches if _could_hold(one, value)), None)
            if branch is None:
                return Trouble("fails", f"{quote(value)} suits no branch")
            return self._apply(branch, value, depth) or _meant_for_another(node, branch, value)
        if isinstance(node, Enum):
            known = type(value) is str and value in node.symbols
            return None if known else Trouble("fails", f"{quote(value)} is not a symbol of {node.short_name}")
        if not isinstance(node, Record | Container):
            return _scalar(node, value)
        effort.check()
        if depth > MAX_NESTING:
            return Trouble("changes", "it is nested too deeply to check")
        troubles = self._fields(node, value, depth) if isinstance(node, Record) else self._elements(node, value, depth)
        if not isinstance(value, list if node.kind == "array" else dict):
            troubles.append(Trouble("changes", f"{quote(value)} is taken for {describe(node)}"))
        return max(filter(None, troubles), key=lambda trouble: trouble.outcome == "fails", default=None)

    def _fields(self, record: Record, value: Any, depth: int) -> list[Trouble | None]:
        troubles = []
        for name, field in record.fields.items():
            if isinstance(value, dict) and name in value:
                troubles.append(self._apply(field.type, value[name], depth + 1))
            elif field.default is NO_DEFAULT:
                return [Trouble("fails", f"{quote(value)} is taken for {record.short_name}, which needs {name}")]
            else:
                troubles.append(self.trouble(field, depth + 1))
        return troubles

    def _elements(self, node: Container, value: Any, depth: int) -> list[Trouble | None]:
        if isinstance(value, list) and value and node.kind == "map":
            return [Trouble("fails", f"{quote(value)} is taken for {describe(node)}")]
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return [self._apply(node.element, item, depth + 1) for item in items]


def _could_hold(node: Type, value: Any) -> bool:
    if node.kind not in _JSON_SORTS:
        return True
    return isinstance(value, _JSON_SORTS[node.kind]) and (node.kind == "boolean") == (type(value) is bool)


def _meant_for_another(union: Union, branch: Type, value: Any) -> Trouble | None:
    if not isinstance(branch, Record) or value.keys() <= branch.fields.keys():
        return None
    if any(one.kind in ("record", "map") and one is not branch for one in union.branches):
        return Trouble("changes", f"{quote(value)} is taken for {branch.short_name}, which drops a part of it")
    return None


def _scalar(node: Type, value: Any) -> Trouble | None:
    if not _could_hold(node, value):
        return Trouble("fails", f"{quote(value)} is not a valid {describe(node)}")
    meaning = logical_meaning(node) if node.props else None
    if meaning and rejects(meaning, node, value):
        return Trouble("fails", f"{quote(value)} is not a valid {meaning.name}")
    if node.kind in INTEGER_BITS and (value % 1 or not in_range(node.kind, int(value))):
        return Trouble("changes", f"{quote(value)} is cut to fit the type {node.kind}")
    if node.kind in ("bytes", "fixed") and max(value, default="") > "\xff":
        reason = f"{quote(value)} has a character that is not a byte, which becomes a question mark"
        return Trouble("changes", reason, not_bytes=True)
    if isinstance(node, Fixed) and len(value) != node.size:
        return Trouble(
            "changes", f"{quote(value)} is {'padded' if len(value) < node.size else 'cut'} to fit {node.short_name}"
        )
    return None
