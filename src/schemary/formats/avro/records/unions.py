"""Which branch of a union a value is: the one that it names, or else the only one that it fits."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from schemary.formats.avro.records.forms import form_of
from schemary.formats.avro.records.mismatch import mismatch
from schemary.formats.avro.syntax.model import NO_DEFAULT, Container, Named, Record, Type, Union
from schemary.formats.avro.syntax.printer import describe
from schemary.formats.errors import InvalidValue

# A number is the same number in each of these, so it goes to the first that holds it.
_NUMBERS = ("int", "long", "double", "float")


class Chooser:
    def __init__(self, union: Union, unions: "Unions") -> None:
        self._union, self._fits = union, unions.fits
        numbered = list(enumerate(union.branches))
        named = [(index, branch) for index, branch in numbered if isinstance(branch, Named)]
        uses = Counter(branch.short_name for _, branch in named)
        self._labels = {branch.short_name: index for index, branch in named if uses[branch.short_name] == 1}
        self._labels |= {branch.name: index for index, branch in numbered}
        self._objects = [index for index, branch in numbered if branch.kind in ("record", "map")]
        self._others = [index for index, branch in numbered if branch.kind not in ("record", "map")]
        self._plain = {index: branch.kind for index, branch in numbered if not (branch.props and form_of(branch))}

    @property
    def evident(self) -> bool:
        """Whether every value shows its branch without a label."""
        others = [branch for branch in self._union.branches if branch.kind != "null"]
        if len(others) != 1:
            return not others
        if isinstance(others[0], Record):
            return len(others[0].fields) != 1
        return others[0].kind != "map"

    def readings(self, value: Any) -> list[tuple[int, Any]]:
        """Each branch that it may be, with the value that the branch would get. One that it names comes first."""
        bare = [(index, value) for index in (self._objects if isinstance(value, dict) else self._others)]
        if isinstance(value, dict) and len(value) == 1:
            ((label, inner),) = value.items()
            if label in self._labels:
                return [(self._labels[label], inner), *bare]
        return bare

    def choose(self, value: Any) -> tuple[int, Any]:
        """The branch, and the value without the label that Avro's own JSON gives it."""
        readings, branches = self.readings(value), self._union.branches
        if len(readings) == 1:
            return readings[0]
        fitting = []
        for index, inner in readings:
            if self._fits(branches[index], inner):
                if inner is not value:
                    return index, inner
                fitting.append(index)
        if fitting:
            return fitting[0] if len(fitting) == 1 else self._settle(fitting), value
        if not (readings and isinstance(value, dict)):
            raise mismatch(describe(self._union), value)
        # Let the likeliest branch say what is wrong.
        if readings[0][1] is not value:
            return readings[0]
        return max(readings, key=lambda pair: len(value.keys() & getattr(branches[pair[0]], "fields", ())))

    def present(self, index: int, value: Any) -> Any:
        """A value of a branch, labelled only if it could otherwise be taken for another."""
        try:
            chosen, inner = self.choose(value)
            if chosen == index and inner is value:
                return value
        except InvalidValue:
            pass
        return {self._union.branches[index].name: value}

    def _settle(self, fitting: list[int]) -> int:
        kinds = {self._plain.get(index, ""): index for index in fitting}
        if kinds.keys() <= set(_NUMBERS):
            return kinds[min(kinds, key=_NUMBERS.index)]
        if "string" in kinds and kinds.keys() <= {"string", "bytes", "fixed"}:
            return kinds["string"]
        first, second = (self._union.branches[index].name for index in fitting[:2])
        raise InvalidValue(f'the value fits both {first} and {second}; name its branch, as in {{"{first}": ...}}')


class Unions:
    """The choosers of one schema. Call `forget` after each whole value."""

    def __init__(self, writer: Callable[[Type], Callable[[bytearray, Any], None]]) -> None:
        self._writer = writer
        self._choosers: dict[Union, Chooser] = {}
        # Unions within unions would otherwise try a value again and again. Holding the value keeps its `id` in use.
        self._tried: dict[tuple[Type, int], tuple[bool, Any]] = {}
        self.forget = self._tried.clear

    def chooser(self, union: Union) -> Chooser:
        if union not in self._choosers:
            self._choosers[union] = Chooser(union, self)
        return self._choosers[union]

    def fits(self, node: Type, value: Any) -> bool:
        """All the way down. The loops are written out, since generators would halve the depth that Python allows."""
        if isinstance(node, Union):
            for index, inner in self.chooser(node).readings(value):  # noqa: SIM110
                if self.fits(node.branches[index], inner):
                    return True
            return False
        if not isinstance(node, Record | Container):
            return self._is_scalar(node, value)
        if tried := self._tried.get((node, id(value))):
            return tried[0]
        parts = _parts(node, value)
        fits = parts is not None
        for part_type, part in parts or ():
            if not self.fits(part_type, part):
                fits = False
                break
        self._tried[node, id(value)] = fits, value
        return fits

    def _is_scalar(self, node: Type, value: Any) -> bool:
        if value is None or node.kind == "null":
            return value is None and node.kind == "null"
        try:
            self._writer(node)(bytearray(), value)
        except InvalidValue:
            return False
        return True


def _parts(node: Record | Container, value: Any) -> list[tuple[Type, Any]] | None:
    """What the value holds, with the type that each part must have. None if its shape is wrong."""
    if not isinstance(value, list if node.kind == "array" else dict):
        return None
    if isinstance(node, Container):
        return [(node.element, element) for element in (value.values() if isinstance(value, dict) else value)]
    assert isinstance(value, dict)
    if not value.keys() <= node.fields.keys():
        return None
    if any(field.default is NO_DEFAULT and name not in value for name, field in node.fields.items()):
        return None
    return [(node.fields[name].type, part) for name, part in value.items()]
