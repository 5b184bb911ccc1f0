"""The fields and named types that two versions have in common, down to the last type that they lead to.

Unless aliases tangle the versions, resolving one finds nothing, in either direction.
"""

from collections.abc import Iterable, Mapping
from itertools import compress, filterfalse
from operator import is_not

from schemary.formats import effort
from schemary.formats.avro.syntax.model import Container, Enum, Field, Fixed, Named, Record, Type, Union
from schemary.formats.avro.syntax.parser import spelling


class Unchanged:
    """It serves for any schema that shares fields with the later version."""

    def __init__(self, earlier: Mapping[str, Named], later: Mapping[str, Named]) -> None:
        self._earlier, self._later = earlier, later
        self._twins: dict[Record, list[Field | bool]] = {}
        """For each field of an earlier record, the later field that is the same, or else False."""
        self._sets: dict[Record, set[Field | bool]] = {}
        self.counterparts: dict[Type, Type] = {}
        """Each version's named types that are the same in the other, with the other's node."""
        users: dict[str, list[str]] = {}
        changed, pairs = [], {}
        for name, old in effort.checked(earlier.items()):
            new = later.get(name)
            if old is new:
                continue
            if isinstance(old, Record) and isinstance(new, Record):
                alike = pairs[old] = self._alike_fields(old, new)
                same = len(alike) == len(old.fields) == len(new.fields)
                for used in {used for _, names in alike.values() for used in names}:
                    users.setdefault(used, []).append(name)
            else:
                same = new is not None and _same_leaves(old, new)
            if not same:
                changed.append(name)
        touched = set(changed)
        for name in changed:
            changed += (reached := set(users.get(name, ())) - touched)
            touched |= reached
        for name in earlier.keys() - touched:
            self.counterparts |= {earlier[name]: later[name], later[name]: earlier[name]}
        for record, alike in pairs.items():
            same_fields = {name: field for name, (field, names) in alike.items() if touched.isdisjoint(names)}
            self._twins[record] = [same_fields.get(name, False) for name in record.fields]
            self._sets[record] = set(self._twins[record])

    def others(self, reader: Record, writer: Record) -> Iterable[Field]:
        """The reader's fields, in order, without those known to be the same in the writer."""
        fields = reader.fields.values()
        if same := self._sets.get(writer):
            return filterfalse(same.__contains__, fields)
        if twins := self._twins.get(reader):
            return compress(fields, map(is_not, twins, map(writer.fields.get, reader.fields)))
        return fields

    def _alike_fields(self, old: Record, new: Record) -> dict[str, tuple[Field, list[str]]]:
        """The later fields that are the same if some named types are, each with the names of those."""
        alike = {}
        for name, field in new.fields.items():
            names: list[str] = []
            other = old.fields.get(name)
            if other and not (field.aliases or other.aliases) and self._alike(other.type, field.type, names):
                alike[name] = field, names
        return alike

    def _alike(self, old: Type, new: Type, names: list[str]) -> bool:
        if old is new:
            return True
        if old.kind != new.kind:
            return False
        if isinstance(old, Named):
            names.append(old.name)
            # A second definition of a name has a node of its own.
            return self._earlier.get(old.name) is old and self._later.get(old.name) is new
        if isinstance(old, Union) and isinstance(new, Union):
            # Java tries rival records one by one, which can fail even if nothing changed.
            if len(old.branches) != len(new.branches) or old.records > 1:
                return False
            return all(self._alike(*pair, names) for pair in zip(old.branches, new.branches, strict=True))
        if isinstance(old, Container) and isinstance(new, Container):
            return self._alike(old.element, new.element, names)
        return spelling(old.props) == spelling(new.props)


def _same_leaves(old: Named, new: Named) -> bool:
    if isinstance(old, Enum) and isinstance(new, Enum):
        return old.symbols == new.symbols
    if isinstance(old, Fixed) and isinstance(new, Fixed):
        return old.size == new.size and spelling(old.props) == spelling(new.props)
    return False
