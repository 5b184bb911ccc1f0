"""Where in the candidate the edit behind a fault was made."""

from schemary.formats.avro.compat.change import Change
from schemary.formats.avro.syntax.model import Named
from schemary.formats.findings import Position


def of_field(change: Change) -> Position | None:
    """A field that was added or renamed, or the record that lost one."""
    fault = change.fault
    if change.backward and fault.field:
        return change.position(fault.field)
    return change.position(fault.others[-1]) if fault.others else of_type(change)


def of_default(change: Change) -> Position | None:
    field = change.fault.field
    return change.position(field, "default") if change.backward and field else of_type(change)


def of_alias(change: Change) -> Position | None:
    return change.position(change.fault.others[0].holder, "aliases") if change.backward else of_type(change)


def of_use(change: Change) -> Position | None:
    """Where the type is used, unless its definition is what changed."""
    redefined = change.redefined()
    return change.position(redefined) if redefined else change.type_position()


def of_type(change: Change) -> Position | None:
    return change.position(change.new) if isinstance(change.new, Named) else change.type_position()


def of_name(change: Change) -> Position | None:
    old, new = change.old, change.new
    assert isinstance(old, Named)
    assert isinstance(new, Named)
    if old.name == new.name:
        return change.type_position(change.place.parent)
    only_moved = old.short_name == new.short_name and "." not in new.source["name"] and "namespace" in new.source
    return change.position(new, "namespace" if only_moved else "name")


def of_symbols(change: Change) -> Position | None:
    assert isinstance(change.new, Named)
    return change.position(change.new, "symbols")


def of_size(change: Change) -> Position | None:
    assert isinstance(change.new, Named)
    return change.position(change.new, "size")
