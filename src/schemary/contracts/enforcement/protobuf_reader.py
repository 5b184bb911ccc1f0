"""Validates a Protobuf record with its `buf.validate` constraints, and finds the values that rules look at."""

from typing import Any, NamedTuple

from schemary.contracts.enforcement.buf_validate import TYPE, Constraints
from schemary.contracts.enforcement.contract import CONSTRAINTS_FILE
from schemary.contracts.enforcement.plan import FieldChecks, Plan
from schemary.contracts.enforcement.reading import Visit
from schemary.formats.protobuf.records.codec import ProtobufCodec
from schemary.formats.protobuf.records.runtime import is_map, value_field
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.source import mentions
from schemary.model.enforcement import RuleStatus


class _Field(NamedTuple):
    name: str
    """Empty for a rule that is written in the schema, and is given the whole message."""
    has_presence: bool
    is_repeated: bool
    is_map: bool
    checks: FieldChecks | None
    inner: "list[_Field]"
    """If it holds messages, their fields that are checked or that lead to some."""


class ProtobufReader:
    def __init__(self, plan: Plan, schema: ProtobufSchema, message: str | None, *, has_tags: bool) -> None:
        fields = [place.field for place in plan.layout.places]
        secret = {field.full_name for field in fields if plan.secret_of(field)}
        constraints = Constraints.of(schema, secret, has_tags=has_tags) if plan.enforced else None
        self.statuses = constraints.statuses if constraints else []
        if plan.enforced and not constraints and mentions(plan.source, f'"{CONSTRAINTS_FILE}"'):
            reason = f"{CONSTRAINTS_FILE} is imported, and is not among the schema's references"
            self.statuses = [RuleStatus(TYPE, TYPE, False, reason=reason)]
        self.is_quick = not constraints or constraints.is_quick
        self._check = constraints.check if constraints else None
        name = message or next(iter(schema.messages()), "")
        codec = ProtobufCodec(constraints.runtime, name) if constraints else schema.codec(message)
        assert isinstance(codec, ProtobufCodec)
        self._read = codec.read
        found = {field.full_name: plan.checks_of(field, type) for field in fields for type in field.value_types}
        inline: dict[str, list[_Field]] = {}
        for rule, checks in plan.inline:
            inline.setdefault(rule.owner, []).append(_Field("", False, False, False, checks, []))
        self._fields = _fields(schema.pool.FindMessageTypeByName(name), {k: v for k, v in found.items() if v}, inline)

    def read(self, payload: bytes, visits: list[Visit]) -> Any:
        record = self._read(payload)
        if self._fields:
            _visit(record, self._fields, visits)
        if self._check:
            self._check(record)
        return record


def _fields(root: Any, checks: dict[str, FieldChecks], inline: dict[str, list[_Field]]) -> list[_Field]:
    messages, holders = [root], {root: set[Any]()}
    for message in messages if checks or inline else ():
        for held in filter(None, (value_field(field).message_type for field in message.fields)):
            if held not in holders:
                messages.append(held)
            holders.setdefault(held, set()).add(message)
    leading = [
        one for one in messages if one.full_name in inline or any(each.full_name in checks for each in one.fields)
    ]
    planned: dict[Any, list[_Field]] = {message: [*inline.get(message.full_name, ())] for message in leading}
    for message in leading:
        for holder in holders[message] - planned.keys():
            planned[holder] = []
            leading.append(holder)
    for message, fields in planned.items():
        for field in message.fields:
            held = value_field(field).message_type
            own = None if field.message_type else checks.get(field.full_name)
            if own or held in planned:
                inner = planned.get(held, [])
                fields.append(_Field(field.name, field.has_presence, field.is_repeated, is_map(field), own, inner))
    return planned.get(root, [])


def _visit(record: Any, fields: list[_Field], visits: list[Visit]) -> None:
    for name, has_presence, is_repeated, holds_map, checks, inner in fields:
        if has_presence and not record.HasField(name):
            continue
        value: Any = getattr(record, name) if name else True
        for item in value.values() if holds_map else value if is_repeated else (value,):
            if checks is None:
                _visit(item, inner, visits)
            elif item or has_presence or is_repeated:
                visits.append((checks, item, record, is_repeated))
            else:
                # A producer that does not know the field leaves it out, which gives away nothing.
                visits.append((checks._replace(secret=None), item, record, False))
