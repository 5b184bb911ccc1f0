"""The Structure tab's job for a worker process: a page of fields, with their tags and the rules that bear on them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from schemary.console.rendering.paging import Paging
from schemary.contracts.errors import InvalidRule
from schemary.contracts.fields import TaggedField, covers, enabled_rules, encrypted_by, tagged_fields
from schemary.contracts.inventory import Contract
from schemary.formats import effort
from schemary.formats.errors import FormatError
from schemary.formats.schema import Field, Schema
from schemary.model.contracts import Rule

_MARKERS = re.compile(r"\[\d*\]|\{\}|<[\w.]+>")


class Marks(NamedTuple):
    tags: list[str]
    rules: dict[str, bool]
    """By name, whether each keeps the field encrypted."""


def page_of_fields(contract: Contract, page: int | None, size: int) -> tuple[list[Field], dict[str, Marks], Paging]:
    source, metadata, rule_set = contract
    schema = source.parse()
    fields = schema.fields()
    paging = Paging.of(len(fields), page, size)
    # Several branches of a JSON union can declare one path. It is encrypted only if it is so in all.
    by_path: dict[str, list[TaggedField]] = {field.path: [] for field in fields[paging.rows]}
    for field in tagged_fields(schema, metadata):
        by_path.get(field.path, []).append(field)
    rules = {rule.name or "": _bears_on(rule, schema) for rule in effort.checked(enabled_rules(rule_set))}
    marks = {}
    for path, declared in by_path.items():
        tags = sorted({tag for field in declared for tag in field.tags | field.type_tags})
        encrypting = {rule.name if (rule := encrypted_by(field, rule_set)) else None for field in declared}
        names = [name for name in effort.checked(rules) if any(map(rules[name], declared))]
        if tags or names:
            marks[path] = Marks(tags, {name: encrypting == {name} for name in names})
    return fields[paging.rows], marks, paging


def _bears_on(rule: Rule, schema: Schema) -> Callable[[TaggedField], bool]:
    """A field rule bears on the fields that it is run on, and a CEL rule on those that it reads."""
    if rule.type not in ("CEL", "CEL_FIELD"):
        return lambda field: covers(rule, field)
    effort.unbounded()
    from schemary.contracts.cel.rule import Analysis, FieldContext

    try:
        reads = Analysis(rule, schema).reads
    except (InvalidRule, FormatError):
        # An import can bring a rule that was never checked.
        return lambda field: False
    read = {path[1:end] for path in reads if path[0] == "message" for end in range(2, len(path) + 1)}

    def is_read(field: TaggedField) -> bool:
        # In Protobuf, a path begins with its message.
        return tuple(_MARKERS.sub("", field.path).split(".")[schema.format == "PROTOBUF" :]) in read

    def is_run_on(field: TaggedField) -> bool:
        places = (FieldContext(field.full_name, field.name, type, sorted(field.tags)) for type in field.value_types)
        return covers(rule, field) and any(Analysis(rule, schema, at).passes_guard is not False for at in places)

    return is_read if rule.type == "CEL" else is_run_on
