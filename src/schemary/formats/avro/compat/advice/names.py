"""Advice on names, namespaces and aliases."""

from schemary.formats.avro.compat.advice.wording import Advice, age, consumers, faulty_field, series, subject, within
from schemary.formats.avro.compat.agreement import Alias, Misread
from schemary.formats.avro.compat.change import Change, Patch
from schemary.formats.avro.syntax.document import quote
from schemary.formats.avro.syntax.model import Field, Named


def renamed(change: Change) -> Advice:
    old, new = change.old, change.new
    assert isinstance(old, Named)
    assert isinstance(new, Named)
    where = within(change)
    message = (
        f"The {old.kind} {old.name}{where} is now named {new.name}, "
        f"so {consumers(change)} do not recognise it in {age(change)} records."
    )
    if change.backward and (old.namespace or not new.namespace):
        hint = f'Add {quote(old.name, 300)} to the "aliases" of {new.short_name}.'
        return Advice(message, hint, change.append(new, "aliases", [old.name]))
    why = "the old name has no namespace" if change.backward else "old consumers never see it"
    hint = f"Rename {new.short_name} back to {old.short_name}: an alias cannot help, as {why}."
    return Advice(message, hint, change.rename(new, old))


def ambiguous(change: Change) -> Advice:
    field = faulty_field(change)
    names = [source.name for source in change.fault.others]
    message = (
        f"{subject(change)} answers to {series([repr(name) for name in names], 'and')}, by name or alias, "
        f"so {consumers(change)} cannot tell which value of {age(change)} records to take."
    )
    if change.backward:
        kept = [alias for alias in field.aliases if alias != field.name and alias not in names[1:]]
        hint = f"Remove {series([quote(name) for name in names[1:]], 'and')} from the aliases of '{field.name}'."
        return Advice(message, hint, change.set(field, aliases=kept))
    if len(set(names)) == 1:
        return Advice(message, f"Register a version in which '{field.name}' is not its own alias, under level NONE.")
    return Advice(message, f"Keep only one of the fields {series([repr(name) for name in names], 'and')}.")


def unaliased(change: Change) -> Advice:
    field, twin = faulty_field(change), change.fault.others[0]
    old, new = (twin, field) if change.backward else (field, twin)
    message = (
        f"Field '{new.name}' stands where '{old.name}' stood; if it was renamed, {consumers(change)} "
        f"will get the default {quote(field.default)} in place of the value in {age(change)} records."
    )
    if change.backward:
        hint = f"If it is the same field, add \"aliases\": {quote([old.name])} to '{new.name}'."
        return Advice(message, hint, change.append(new, "aliases", [old.name]))
    return Advice(message, f"If it is the same field, write '{old.name}' as well until consumers upgrade.")


def alias_conflict(change: Change) -> Advice:
    alias: Alias = change.fault.others[0]
    holder, field = alias.holder, change.fault.field
    owner = f"'{holder.name}'" if isinstance(holder, Field) else holder.name
    if len(change.fault.others) > 1:
        _, first, second = change.fault.others[1]
        problem = f"gives {first.name} and {second.name} one name in Java's Avro"
        effect = f"cannot read any {age(change)} record"
    elif isinstance(holder, Field) and field is not None:
        rival = f"'{alias.name}'" if holder is field else f"'{field.name}'"
        problem = f"claims the same value as the field {rival}, and only one of them gets it"
        effect = f"will not find '{field.name}' in {age(change)} records"
    else:
        problem = f"takes over the type that {change.place.reader.name}{within(change)} should read"
        effect = f"will fail on it or misread it in {age(change)} records"
    message = f"The alias {quote(alias.name, 300)} of {owner} {problem}, so {consumers(change)} {effect}."
    if change.backward:
        hint = f"Remove {quote(alias.name, 300)} from the aliases of {owner}; what had that name needs one reader only."
        return Advice(message, hint, change.drop_alias(holder, alias.name))
    hint = (
        f"Do without the name {alias.name}, or first upgrade consumers to a version in which {owner} lacks that alias."
    )
    return Advice(message, hint)


def alias_ignored(change: Change) -> Advice:
    old, new = _old_and_new(change)
    names = series([f"'{field.name}'" for field in change.fault.others], "and")
    message = (
        f"The record {old.name} is now {new.name}, and Java's Avro applies the aliases of fields by the record's "
        f"full name, so {consumers(change)} will not find {names} in {age(change)} records."
    )
    return Advice(message, *_restore_namespace(change))


def moved(change: Change) -> Advice:
    old, new = _old_and_new(change)
    message = (
        f"The {old.kind} {old.name}{within(change)} is now {new.name}, and Java's Avro finds a union's branch by its "
        f"full name, so {consumers(change)} cannot read {age(change)} records that hold it."
    )
    return Advice(message, *_restore_namespace(change))


def wrong_branch(change: Change) -> Advice:
    misread: Misread = change.fault.others[0]
    assert misread.branch is not None
    meant, written = change.place.reader, change.place.writer
    message = (
        f"The {written.kind} {written.name}{within(change)} goes to the branch {misread.branch.name} in "
        f"{misread.library}, and not to {meant.name}, so {consumers(change)} will misread {age(change)} records."
    )
    if meant.name == written.name:
        return Advice(message, "Put the union's branches back in their earlier order, and add new ones at the end.")
    return Advice(message, *_restore_namespace(change))


def _old_and_new(change: Change) -> tuple[Named, Named]:
    assert isinstance(change.old, Named)
    assert isinstance(change.new, Named)
    return change.old, change.new


def _restore_namespace(change: Change) -> tuple[str, Patch | None]:
    old, new = _old_and_new(change)
    if change.backward and old.namespace and old.name not in new.aliases:
        return f'Add {quote(old.name, 300)} to the "aliases" of {new.name}.', change.append(new, "aliases", [old.name])
    why = "old consumers never see it" if not change.backward else "it cannot single out the old name"
    return f"Give {new.name} the full name {old.name} again: an alias cannot help, as {why}.", None
