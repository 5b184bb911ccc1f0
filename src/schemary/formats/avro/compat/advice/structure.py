"""Advice on fields, defaults, types, symbols and sizes."""

from schemary.formats.avro.compat.advice.wording import Advice, age, consumers, faulty_field, series, subject, within
from schemary.formats.avro.compat.change import Change
from schemary.formats.avro.syntax.defaults import suggested_default
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.model import NO_DEFAULT, NULL, Enum, Fixed, Union, branches
from schemary.formats.avro.syntax.printer import describe


def missing_default(change: Change) -> Advice:
    return _field_added(change) if change.backward else _field_removed(change)


def _field_added(change: Change) -> Advice:
    field = faulty_field(change)
    default = suggested_default(field.type)
    if default is NO_DEFAULT or (default is not None and NULL in branches(field.type)):
        rest = " | ".join(describe(branch) for branch in branches(field.type)[:8] if branch is not NULL)
        edit = f'make \'{field.name}\' optional: a union of "null" first and then {rest}, with "default": null'
        patch = change.make_optional(field)
    else:
        edit = f"add \"default\": {quote(default)} to '{field.name}'"
        edit += "" if default is None else ", or whatever value old records should get"
        patch = change.set(field, default=default)
    message = (
        f"{subject(change)} is new and has no default, so {consumers(change)} cannot read old records, which lack it."
    )
    if not change.fault.others:
        return Advice(message, f"{edit[0].upper()}{edit[1:]}.", patch)
    former = change.fault.others[0].name
    hint = f"If '{field.name}' is '{former}' renamed, add \"aliases\": {quote([former])} to it. Otherwise {edit}."
    return Advice(message, hint, change.append(field, "aliases", [former]))


def _field_removed(change: Change) -> Advice:
    field = faulty_field(change)
    message = (
        f"{subject(change)} was removed, but {consumers(change)} need it and have no default for it, "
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


def type_changed(change: Change) -> Advice:
    old, new, lacking = change.old, change.new, change.fault.others
    was, now = describe(old), describe(new)
    if was == now:
        was, now = f"{old.kind} {was}", f"{new.kind} {now}"
    names = [describe(node) for node in lacking]
    records = f"{age(change)} records"
    if len(lacking) < len(branches(change.place.writer)):
        records += f" in which it is {series(names, 'or')}"
    message = f"{subject(change)} changed from {was} to {now}, so {consumers(change)} cannot read {records}."
    if change.backward and isinstance(new, Union):
        return Advice(message, f"Add {series(names, 'and')} to the union.", change.widen(lacking))
    if change.backward:
        hint = f"Make the type a union of {series([*names, now], 'and')}"
        hint += "." if len(lacking) < len(branches(old)) else f", or change it back to {was}."
        return Advice(message, hint, change.widen(lacking))
    elsewhere = " New kinds of value can go in a new field, which old consumers skip." if change.path else ""
    if isinstance(new, Union) and len(lacking) < len(new.branches):
        return Advice(message, f"Remove {series(names, 'and')} from the union.{elsewhere}", change.narrow(lacking))
    return Advice(message, f"Change the type back to {was}.{elsewhere}", change.revert())


def symbols_changed(change: Change) -> Advice:
    new, reader, symbols = change.new, change.place.reader, change.fault.others
    assert isinstance(new, Enum)
    assert isinstance(reader, Enum)
    listed, them = series(symbols, "and"), "it" if len(symbols) == 1 else "them"
    where = within(change)
    effect = f"cannot read {age(change)} records that hold {them}"
    if reader.default is not None:
        effect = f"will read {them} as {reader.default}"
    verb = "no longer has" if change.backward else "now has"
    message = f"The enum {new.short_name}{where} {verb} {listed}, so {consumers(change)} {effect}."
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


def resized(change: Change) -> Advice:
    old, new = change.old, change.new
    assert isinstance(old, Fixed)
    assert isinstance(new, Fixed)
    where = within(change)
    return Advice(
        f"The fixed {new.short_name}{where} changed from {old.size} to {new.size} bytes, "
        f"so {consumers(change)} cannot read {age(change)} records that hold it.",
        f'Set its "size" back to {old.size}, and use a new field for values of {new.size} bytes.',
        change.set(new, size=old.size),
    )


def unusable_default(change: Change) -> Advice:
    field, (trouble,) = faulty_field(change), change.fault.others
    effect = "cannot read {} records" if trouble.outcome == "fails" else "will get another value for {} records"
    message = (
        f"Java's Avro cannot apply the default of '{field.name}' ({trouble.reason}), "
        f"so {consumers(change)} {effect.format(age(change))}."
    )
    if not change.backward:
        return Advice(
            message, f"Write '{field.name}' in the records that old consumers read, or mend their default first."
        )
    default = suggested_default(field.type)
    if default is NO_DEFAULT or NULL in branches(field.type):
        hint = f'Make \'{field.name}\' a union with "null" as its first branch, and "default": null.'
        return Advice(message, hint, change.make_optional(field))
    hint = f"Give '{field.name}' a default of its {'first branch' if isinstance(field.type, Union) else 'type'}, "
    return Advice(message, hint + f"such as {quote(default)}.", change.set(field, default=default))
