"""A schema's fields as rows, and the tags on its records and fields."""

from collections.abc import Iterator, Sequence
from typing import Any

from schemary.formats import effort
from schemary.formats.avro.syntax import model
from schemary.formats.avro.syntax.model import NO_DEFAULT, Container, Record, Type, Union, reachable
from schemary.formats.avro.syntax.printer import describe
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Field, Tagging
from schemary.formats.text import jsontext

TAGS = "confluent:tags"

# Types that share types can have exponentially many paths. Past this, each record is listed only once.
_MAX_REPEATED_ROWS = 5000


class Rows:
    def __init__(self, root: Type) -> None:
        self.rows: list[Field] = []
        self._open: set[Record] = set()
        self._listed: set[Record] = set()
        self._repeated = 0
        self._add(root, "", 0, 0)

    def _add(self, node: Type, path: str, depth: int, nesting: int) -> None:
        effort.check()
        if nesting > MAX_NESTING:
            return
        if isinstance(node, Container):
            self._add(node.element, path + node.marker, depth, nesting + 1)
        elif isinstance(node, Union):
            for marker, branch in markers(node):
                self._add(branch, path + marker, depth, nesting)
        elif isinstance(node, Record) and node not in self._open:
            if node in self._listed:
                self._repeated += len(node.fields)
                if self._repeated > _MAX_REPEATED_ROWS:
                    return
            self._listed.add(node)
            self._open.add(node)
            for name, field in node.fields.items():
                inner = f"{path}.{name}" if path else name
                self.rows.append(row_of(field, inner, depth))
                self._add(field.type, inner, depth + 1, nesting + 1)
            self._open.remove(node)


def markers(union: Union) -> Iterator[tuple[str, Type]]:
    """Each branch, with what stands for it in a path. A short name that is taken gives way to the full one."""
    labels = set()
    for branch in union.branches:
        label = union.marker(branch)
        yield f"<{branch.name}>" if label and label in labels else label, branch
        labels.add(label)


def row_of(field: model.Field, path: str, depth: int) -> Field:
    required = field.default is NO_DEFAULT
    default = None if required else jsontext.dumps(field.default, doubles=True)
    return Field(path, describe(field.type, contents=True), depth, default, required, doc=field.doc)


def tags(root: Type) -> list[Tagging]:
    found = []
    for record in {node.name: node for node in reachable(root) if isinstance(node, Record)}.values():
        found.append(Tagging("sr_record", record.name, tags_in(record.props)))
        found += [
            Tagging("sr_field", f"{record.name}.{one.name}", tags_in(one.props)) for one in record.fields.values()
        ]
    return [tagging for tagging in found if tagging.tags]


def retag(records: Sequence[Record], add: Sequence[Tagging], remove: Sequence[Tagging]) -> None:
    """Edit the JSON that `records` were parsed from. A path may leave out the namespace."""
    sources: dict[tuple[str, str], Any] = {}
    for name, record in [(one.name, one) for one in records] + [(one.short_name, one) for one in records]:
        sources.setdefault(("sr_record", name), record.source)
        for field in record.fields.values():
            sources.setdefault(("sr_field", f"{name}.{field.name}"), field.source)
    for taggings, adding in ((add, True), (remove, False)):
        for entity, path, changed in taggings:
            source = sources.get((entity, path.removeprefix(".")))
            if source is None:
                raise InvalidSchema(f"no {entity.removeprefix('sr_')} in the schema has the path {path!r}")
            source[TAGS] = [tag for tag in dict.fromkeys([*tags_in(source), *changed]) if adding or tag not in changed]
            if not source[TAGS]:
                del source[TAGS]


def tags_in(props: Any) -> list[str]:
    written = props.get(TAGS)
    return list(dict.fromkeys(map(str, written))) if isinstance(written, list) else []
