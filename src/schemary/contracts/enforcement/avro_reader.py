"""Validates an Avro record, and in the same pass builds the few fields that rules look at."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, cast

from schemary.contracts.cel.rule import CelRule
from schemary.contracts.enforcement.plan import FieldChecks, Plan
from schemary.contracts.enforcement.reading import Visit
from schemary.formats.avro.records.decoder import Decoder, Picking
from schemary.formats.avro.records.encoder import Encoder
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax.model import PYTHON_TYPES, Container, Enum, Record, Type, branches, reachable
from schemary.formats.shapes import FieldType
from schemary.model.enforcement import RuleStatus

_Visitor = Callable[[Any, Any, list[Visit]], None]


class AvroReader:
    is_quick = True

    def __init__(self, plan: Plan, schema: AvroSchema) -> None:
        self.statuses: list[RuleStatus] = []
        fields = {place.field.full_name: place.field for place in plan.layout.places}
        self._visitors: dict[Record, list[tuple[str, _Visitor]]] = {}
        picked: dict[Record, set[str]] = {}
        excused: dict[Type, Callable[[Any], bool]] = {}
        records = {node.name: node for node in reachable(schema.root) if isinstance(node, Record)}
        self._inline: dict[Record, list[FieldChecks]] = {}
        for inline, check in plan.inline:
            if owner := records.get(inline.owner):
                self._inline.setdefault(owner, []).append(check)
                picked.setdefault(owner, set()).update(_names_read([cel for _, cel in check.conditions], owner))
        for record in records.values():
            for name, member in record.fields.items():
                field, leaves = fields[f"{record.name}.{name}"], list(_leaves(member.type))
                if secret := plan.secret_of(field):
                    excused |= dict.fromkeys(leaves, secret.may_be_ciphertext)
                found = {leaf: plan.checks_of(field, cast("FieldType", leaf.kind.upper())) for leaf in leaves}
                if checks := {leaf: each for leaf, each in found.items() if each}:
                    self._visitors.setdefault(record, []).append((name, _visitor(member.type, checks, element=False)))
                    rules = [cel for each in checks.values() for _, cel in each.conditions]
                    picked.setdefault(record, set()).update((name, *_names_read(rules, record)))
        root, self._picks_root = schema.root, bool(plan.conditions) and isinstance(schema.root, Record)
        if self._picks_root and isinstance(root, Record):
            picked.setdefault(root, set()).update(_names_read([cel for _, cel in plan.conditions], root))
        whole = bool(plan.conditions) and not self._picks_root
        self._read = Decoder(root, Encoder(), build=whole, picking=Picking(picked, excused)).read

    def read(self, payload: bytes, visits: list[Visit]) -> Any:
        picked: list[tuple[Record, dict[str, Any]]] = []
        value = self._read(payload, picked)
        if self._visitors:
            for record, fields in picked:
                for name, visit in self._visitors.get(record, ()):
                    visit(fields[name], fields, visits)
        if self._inline:
            visits += [(one, None, fields, False) for record, fields in picked for one in self._inline.get(record, ())]
        return picked[-1][1] if self._picks_root else value


def _names_read(rules: Iterable[CelRule], record: Record) -> Collection[str]:
    paths = {path for cel in rules for path in cel.reads}
    return record.fields if () in paths else {path[0] for path in paths}


def _leaves(node: Type) -> Iterator[Type]:
    for branch in branches(node):
        if isinstance(branch, Container):
            yield from _leaves(branch.element)
        elif not isinstance(branch, Record):
            yield branch


def _visitor(node: Type, checks: dict[Type, FieldChecks], *, element: bool) -> _Visitor:
    """Like the serializers, it tells a union's branch from the value."""
    by_type: dict[type, list[Type]] = {}
    for branch in branches(node):
        kind = "record" if isinstance(branch, Record) else branch.kind
        by_type.setdefault(PYTHON_TYPES[kind], []).append(branch)
    inner = {one: _visitor(one.element, checks, element=True) for one in branches(node) if isinstance(one, Container)}

    def visit(value: Any, holder: Any, visits: list[Visit]) -> None:
        candidates = by_type[type(value)]
        branch = candidates[0] if len(candidates) == 1 else _likeliest(candidates, value)
        if branch in checks:
            visits.append((checks[branch], value, holder, element))
        elif branch in inner:
            for item in value if type(value) is list else value.values():
                inner[branch](item, holder, visits)

    return visit


def _likeliest(candidates: list[Type], value: Any) -> Type:
    for branch in candidates:
        if isinstance(branch, Record) and branch.fields.keys() == value.keys():
            return branch
        if isinstance(branch, Enum) and value in branch.symbols:
            return branch
    return next((one for one in candidates if one.kind in ("string", "bytes", "map", "long", "double")), candidates[0])
