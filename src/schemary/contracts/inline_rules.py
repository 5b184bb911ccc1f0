"""The rules that are written in a schema: `confluent:rules`, or Protobuf's `rules` in Confluent's options."""

from collections.abc import Iterator
from typing import NamedTuple

from schemary.contracts.cel.rule import INLINE, FieldContext
from schemary.contracts.layout import Holder, Layout, within
from schemary.formats.shapes import Check
from schemary.model.contracts import Rule


class Inline(NamedTuple):
    rule: Rule
    holder: Holder
    """The record that it is on, or whose field it is on."""
    field: FieldContext
    """Its name is empty for a rule on the record."""
    path: str

    @property
    def owner(self) -> str:
        """The record's full name."""
        return self.field.full_name.removesuffix(f".{self.field.name}")


def inline_rules(layout: Layout) -> Iterator[Inline]:
    """Wherever Confluent's serializers would run one."""
    for place in layout.places:
        field = FieldContext(place.field.full_name, place.field.name, "", ())
        yield from (Inline(_rule(check), place.holder, field, place.field.path) for check in place.member.checks)
    seen = set()
    # A JSON property's own rules are among those of fields.
    tops = [(root, ()) for root in layout.roots] + [(place.inside, place.member.checks) for place in layout.places]
    for top, listed in tops:
        for shape in within(top.shape):
            if shape.checks and not (shape is top.shape and shape.checks == listed):
                holder = top._replace(shape=shape)
                first = shape.members[0] if shape.members else None
                full_name = first.full_name.removesuffix(first.name) if first else f"{holder.scope}."
                if (shape, full_name) not in seen:
                    seen.add((shape, full_name))
                    field = FieldContext(full_name, "", "", ())
                    yield from (Inline(_rule(check), holder, field, holder.path) for check in shape.checks)


def _rule(check: Check) -> Rule:
    return Rule(check.name, kind="CONDITION", mode="WRITE", type=INLINE, expr=check.expr)
