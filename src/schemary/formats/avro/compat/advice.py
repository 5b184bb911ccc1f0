"""For each kind of fault: a sentence on what breaks and for whom, and the edit to the candidate that would pass."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from schemary.formats.avro.compat.change import Change, Patch
from schemary.formats.avro.syntax.defaults import suggested_default
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.logical import CLOCKS, Logical, logical
from schemary.formats.avro.syntax.model import NO_DEFAULT, NULL, Enum, Field, Fixed, Named, Type, Union, branches
from schemary.formats.avro.syntax.printer import describe


class Advice(NamedTuple):
    message: str
    hint: str
    patch: Patch | None = None


def advise(change: Change) -> Advice:
    return _ADVISERS[change.fault.kind](change)


def _who(change: Change) -> str:
    return "consumers on the new schema" if change.backward else "consumers still on the old schema"


def _what(change: Change) -> str:
    return "old" if change.backward else "new"


def _subject(change: Change) -> str:
    return f"Field '{change.path}'" if change.path else "The schema"


def _series(words: Sequence[str], joiner: str) -> str:
    shown = [*words[:5], f"{len(words) - 5} more"] if len(words) > 6 else words
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else shown[0]


def _field(change: Change) -> Field:
    assert change.fault.field is not None
    return change.fault.field


def _meaning(node: Type) -> Logical:
    meaning = logical(node)
    assert meaning is not None
    return meaning


def _missing_default(change: Change) -> Advice:
    return _field_added(change) if change.backward else _field_removed(change)


def _field_added(change: Change) -> Advice:
    field = _field(change)
    default = suggested_default(field.type)
    if default is NO_DEFAULT or (default is not None and NULL in branches(field.type)):
        rest = " | ".join(describe(branch) for branch in branches(field.type)[:8] if branch is not NULL)
        edit = f'make \'{field.name}\' optional: a union of "null" first and then {rest}, with "default": null'
        patch = change.make_optional(field)
    else:
        edit = f"add \"default\": {quote(default)} to '{field.name}'"
        edit += "" if default is None else ", or whatever value old records should get"
        patch = change.set(field, default=default)
    message = f"{_subject(change)} is new and has no default, so {_who(change)} cannot read old records, which lack it."
    if not change.fault.others:
        return Advice(message, f"{edit[0].upper()}{edit[1:]}.", patch)
    former = change.fault.others[0].name
    hint = f"If '{field.name}' is '{former}' renamed, add \"aliases\": {quote([former])} to it. Otherwise {edit}."
    return Advice(message, hint, change.append(field, "aliases", [former]))


def _field_removed(change: Change) -> Advice:
    field = _field(change)
    message = (
        f"{_subject(change)} was removed, but {_who(change)} need it and have no default for it, "
        "so they cannot read new records."
    )
    if change.fault.others:
        twin = change.fault.others[0]
        hint = f"Rename '{twin.name}' back to '{field.name}': an alias cannot help, as old consumers never see it."
        return Advice(message, hint, change.set(twin, name=field.name))
    hint = (
        f"Keep '{field.name}' ({describe(field.type)}). To retire it, give it a default in this version, "
        "and remove it in a later one (which a transitive level never allows)."
    )
    return Advice(message, hint, change.restore_field(field))


def _type_changed(change: Change) -> Advice:
    old, new, lacking = change.old, change.new, change.fault.others
    was, now = describe(old), describe(new)
    if was == now:
        was, now = f"{old.kind} {was}", f"{new.kind} {now}"
    names = [describe(node) for node in lacking]
    records = f"{_what(change)} records"
    if len(lacking) < len(branches(change.place.writer)):
        records += f" in which it is {_series(names, 'or')}"
    message = f"{_subject(change)} changed from {was} to {now}, so {_who(change)} cannot read {records}."
    if change.backward and isinstance(new, Union):
        return Advice(message, f"Add {_series(names, 'and')} to the union.", change.widen(lacking))
    if change.backward:
        hint = f"Make the type a union of {_series([*names, now], 'and')}"
        hint += "." if len(lacking) < len(branches(old)) else f", or change it back to {was}."
        return Advice(message, hint, change.widen(lacking))
    elsewhere = " New kinds of value can go in a new field, which old consumers skip." if change.path else ""
    if isinstance(new, Union) and len(lacking) < len(new.branches):
        return Advice(message, f"Remove {_series(names, 'and')} from the union.{elsewhere}", change.narrow(lacking))
    return Advice(message, f"Change the type back to {was}.{elsewhere}", change.revert())


def _renamed(change: Change) -> Advice:
    old, new = change.old, change.new
    assert isinstance(old, Named)
    assert isinstance(new, Named)
    where = f" in '{change.path}'" if change.path else ""
    message = (
        f"The {old.kind} {old.name}{where} is now named {new.name}, "
        f"so {_who(change)} do not recognise it in {_what(change)} records."
    )
    if change.backward and (old.namespace or not new.namespace):
        hint = f'Add {quote(old.name, 300)} to the "aliases" of {new.short_name}.'
        return Advice(message, hint, change.append(new, "aliases", [old.name]))
    why = "the old name has no namespace" if change.backward else "old consumers never see it"
    hint = f"Rename {new.short_name} back to {old.short_name}: an alias cannot help, as {why}."
    return Advice(message, hint, change.rename(new, old))


def _symbols(change: Change) -> Advice:
    new, reader, symbols = change.new, change.place.reader, change.fault.others
    assert isinstance(new, Enum)
    assert isinstance(reader, Enum)
    listed, them = _series(symbols, "and"), "it" if len(symbols) == 1 else "them"
    where = f" in '{change.path}'" if change.path else ""
    effect = f"cannot read {_what(change)} records that hold {them}"
    if reader.default is not None:
        effect = f"will read {them} as {reader.default}"
    verb = "no longer has" if change.backward else "now has"
    message = f"The enum {new.short_name}{where} {verb} {listed}, so {_who(change)} {effect}."
    if change.backward:
        other = ', or give the enum a "default" symbol to stand in' if reader.default is None else ""
        hint = f"Put {listed} back in the symbols of {new.short_name}{other}."
        return Advice(message, hint, change.append(new, "symbols", symbols))
    if reader.default is not None:
        return Advice(message, f"Upgrade the consumers that must tell {them} from {reader.default} first.")
    kept = [symbol for symbol in new.symbols if symbol in reader.symbols] or list(reader.symbols)
    patch = change.set(new, symbols=kept, **({"default": NO_DEFAULT} if new.default in symbols else {}))
    hint = f'Leave {listed} out for now. Give the enum a "default" in this version, and a later one can add symbols.'
    return Advice(message, hint, patch)


def _resized(change: Change) -> Advice:
    old, new = change.old, change.new
    assert isinstance(old, Fixed)
    assert isinstance(new, Fixed)
    where = f" in '{change.path}'" if change.path else ""
    return Advice(
        f"The fixed {new.short_name}{where} changed from {old.size} to {new.size} bytes, "
        f"so {_who(change)} cannot read {_what(change)} records that hold it.",
        f'Set its "size" back to {old.size}, and use a new field for values of {new.size} bytes.',
        change.set(new, size=old.size),
    )


def _ambiguous(change: Change) -> Advice:
    field = _field(change)
    names = [source.name for source in change.fault.others]
    message = (
        f"{_subject(change)} answers to {_series([repr(name) for name in names], 'and')}, by name or alias, "
        f"so {_who(change)} cannot tell which value of {_what(change)} records to take."
    )
    if change.backward:
        kept = [alias for alias in field.aliases if alias != field.name and alias not in names[1:]]
        hint = f"Remove {_series([quote(name) for name in names[1:]], 'and')} from the aliases of '{field.name}'."
        return Advice(message, hint, change.set(field, aliases=kept))
    if len(set(names)) == 1:
        return Advice(message, f"Register a version in which '{field.name}' is not its own alias, under level NONE.")
    return Advice(message, f"Keep only one of the fields {_series([repr(name) for name in names], 'and')}.")


def _rescaled(change: Change) -> Advice:
    old, new = _meaning(change.old), _meaning(change.new)
    shift = _meaning(change.place.reader).scale - _meaning(change.place.writer).scale
    factor = f"{10 ** abs(shift):,}" if abs(shift) < 10 else f"10^{abs(shift)}"
    precision = (max if change.backward else min)(old.precision, max(new.precision, old.scale))
    values = {"scale": old.scale} | ({"precision": precision} if precision != new.precision else {})
    edit = " and ".join(f'"{key}" back to {value}' for key, value in values.items())
    return Advice(
        f"{_subject(change)} changed its decimal scale from {old.scale} to {new.scale}, so {_who(change)} "
        f"would silently read {_what(change)} values {factor} times too {'small' if shift > 0 else 'large'}.",
        f"Set {edit}, and use a new field for values of scale {new.scale}.",
        change.annotate(**values),
    )


def _narrowed(change: Change) -> Advice:
    old, new = _meaning(change.old).precision, _meaning(change.new).precision
    return Advice(
        f"{_subject(change)} changed its decimal precision from {old} to {new} digits, "
        f"so {_who(change)} cannot hold the largest {_what(change)} values.",
        f'Set "precision" to {old} or {"more" if change.backward else "less"}.',
        change.annotate(precision=old),
    )


def _unit_changed(change: Change) -> Advice:
    old, new = _meaning(change.old).name, _meaning(change.new).name
    written, read = (CLOCKS[_meaning(node).name].unit for node in (change.place.writer, change.place.reader))
    return Advice(
        f"{_subject(change)} changed from {old} to {new}, so {_who(change)} would silently read {written} as {read}.",
        f"Change it back to {change.old.kind} with logical type {old}, and use a new field for {new} values.",
        change.revert(),
    )


def _lossy(effect: str) -> Callable[[Change], Advice]:
    def adviser(change: Change) -> Advice:
        was, now = describe(change.old), describe(change.new)
        return Advice(
            f"{_subject(change)} changed from {was} to {now}, so {_who(change)} {effect.format(_what(change))}.",
            f"If that matters, keep {was}, and use a new field for {now} values.",
        )

    return adviser


def _unaliased(change: Change) -> Advice:
    field, twin = _field(change), change.fault.others[0]
    old, new = (twin, field) if change.backward else (field, twin)
    message = (
        f"Field '{new.name}' stands where '{old.name}' stood; if it was renamed, {_who(change)} "
        f"will get the default {quote(field.default)} in place of the value in {_what(change)} records."
    )
    if change.backward:
        hint = f"If it is the same field, add \"aliases\": {quote([old.name])} to '{new.name}'."
        return Advice(message, hint, change.append(new, "aliases", [old.name]))
    return Advice(message, f"If it is the same field, write '{old.name}' as well until consumers upgrade.")


_ADVISERS: dict[str, Callable[[Change], Advice]] = {
    "READER_FIELD_MISSING_DEFAULT_VALUE": _missing_default,
    "TYPE_MISMATCH": _type_changed,
    "MISSING_UNION_BRANCH": _type_changed,
    "NAME_MISMATCH": _renamed,
    "MISSING_ENUM_SYMBOLS": _symbols,
    "FIXED_SIZE_MISMATCH": _resized,
    "AMBIGUOUS_FIELD_ALIAS": _ambiguous,
    "DECIMAL_SCALE_CHANGED": _rescaled,
    "DECIMAL_PRECISION_NARROWED": _narrowed,
    "TIME_UNIT_CHANGED": _unit_changed,
    "ENUM_SYMBOLS_DEFAULTED": _symbols,
    "FIELD_RENAMED_WITHOUT_ALIAS": _unaliased,
    "PRECISION_LOST": _lossy("will round large numbers in {} records"),
    "BYTES_READ_AS_STRING": _lossy("will garble or reject values in {} records that are not UTF-8"),
    "LOGICAL_TYPE_CHANGED": _lossy("will give the values in {} records another meaning"),
}
