"""Whether a node of one file can stand for a node of another: declared alike, wherever and however it is laid out."""

from collections.abc import Sequence

from schemary.formats.protobuf.syntax.parser import Parent
from schemary.formats.protobuf.syntax.printer import in_printed_order, option_text
from schemary.formats.protobuf.syntax.tree import (
    SCALARS,
    Constant,
    Declaration,
    Enum,
    Field,
    File,
    Message,
    Method,
    Option,
    Ranges,
    same_syntax,
)


def same_setting(written: File, stored: File) -> bool:
    """Whether the two can share anything."""
    return written.package == stored.package and written.edition == stored.edition and same_syntax(written, stored)


def same_field(written: Field, stored: Field) -> bool:
    """Groups and spelled-out maps are never shared, since such a field and its message make one declaration."""
    if written.name != stored.name or written.type != stored.type or written.number != stored.number:
        return False
    if written.label != stored.label or written.key != stored.key or written.oneof != stored.oneof:
        return False
    if written.group or stored.group or not (stored.type in SCALARS or _is_ordinary(stored.target)):
        return False
    if not (written.options or stored.options) or same_options(written.options, stored.options):
        return True
    # Printing moves some options to the end. That changes no meaning unless custom ones change places.
    moved = in_printed_order(written.options)
    return _custom(moved) == _custom(written.options) and same_options(moved, stored.options)


def same_constant(written: Constant, stored: Constant) -> bool:
    return written.number == stored.number and same_options(written.options, stored.options)


def same_method(written: Method, stored: Method) -> bool:
    if written.types != stored.types or written.streams != stored.streams:
        return False
    return all(map(_is_ordinary, stored.targets)) and same_options(written.options, stored.options)


def same_heading(written: Parent, stored: Parent) -> bool:
    """Whether all but their members and the types within them is the same. Extensions are never shared."""
    same = same_options(written.options, stored.options)
    if isinstance(written, Declaration) and isinstance(stored, Declaration):
        same = same and written.visibility == stored.visibility and _same_ranges(written.reserved, stored.reserved)
    if isinstance(written, Message) and isinstance(stored, Message):
        same = same and not (written.extends or stored.extends) and _same_ranges(written.extensions, stored.extensions)
    return same


def _same_ranges(written: Sequence[Ranges], stored: Sequence[Ranges]) -> bool:
    return [(r.values, _options(r.options)) for r in written] == [(r.values, _options(r.options)) for r in stored]


def same_options(written: Sequence[Option], stored: Sequence[Option]) -> bool:
    return _options(written) == _options(stored)


def _options(options: Sequence[Option]) -> list[object]:
    return [(each.name, option_text(each)) for each in options] if options else []


def _custom(options: Sequence[Option]) -> list[Option]:
    return [each for each in options if each.custom]


def _is_ordinary(target: Message | Enum | None) -> bool:
    return isinstance(target, Enum) or (target is not None and not target.map_entry)
