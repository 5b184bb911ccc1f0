"""Each kind of fault, with what words it and what locates it."""

from collections.abc import Callable

from schemary.formats import needs
from schemary.formats.avro.compat.advice import names, positions, structure, values
from schemary.formats.avro.compat.advice.wording import Advice
from schemary.formats.avro.compat.change import Change
from schemary.formats.findings import Finding, Position

_KINDS: dict[str, tuple[Callable[[Change], Advice], Callable[[Change], Position | None]]] = {
    "READER_FIELD_MISSING_DEFAULT_VALUE": (structure.missing_default, positions.of_field),
    "UNUSABLE_DEFAULT": (structure.unusable_default, positions.of_default),
    "TYPE_MISMATCH": (structure.type_changed, positions.of_use),
    "MISSING_UNION_BRANCH": (structure.type_changed, positions.of_use),
    "MISSING_ENUM_SYMBOLS": (structure.symbols_changed, positions.of_symbols),
    "ENUM_SYMBOLS_DEFAULTED": (structure.symbols_changed, positions.of_symbols),
    "FIXED_SIZE_MISMATCH": (structure.resized, positions.of_size),
    "NAME_MISMATCH": (names.renamed, positions.of_name),
    "NAMESPACE_CHANGED": (names.moved, positions.of_name),
    "AMBIGUOUS_UNION_BRANCH": (names.wrong_branch, positions.of_name),
    "AMBIGUOUS_FIELD_ALIAS": (names.ambiguous, positions.of_field),
    "FIELD_ALIAS_CONFLICT": (names.alias_conflict, positions.of_alias),
    "TYPE_ALIAS_CONFLICT": (names.alias_conflict, positions.of_alias),
    "FIELD_ALIAS_IGNORED": (names.alias_ignored, positions.of_name),
    "FIELD_RENAMED_WITHOUT_ALIAS": (names.unaliased, positions.of_field),
    "DECIMAL_SCALE_CHANGED": (values.rescaled, positions.of_type),
    "DECIMAL_PRECISION_NARROWED": (values.narrowed, positions.of_type),
    "TIME_UNIT_CHANGED": (values.unit_changed, positions.of_type),
    "INTEGER_NARROWED": (values.integer_narrowed, positions.of_type),
    "LOGICAL_TYPE_ADDED": (values.breaking("cannot read {} values that are not of that sort"), positions.of_type),
    "LOGICAL_TYPE_MISMATCH": (values.breaking("will misread or reject the values in {} records"), positions.of_type),
    "UNION_READ_AS_LOGICAL_TYPE": (
        values.breaking("cannot convert the values in {} records with Java's Avro"),
        positions.of_use,
    ),
    "LOGICAL_TYPE_CHANGED": (values.lossy("will give the values in {} records another meaning"), positions.of_type),
    "PRECISION_LOST": (values.lossy("will round large numbers in {} records"), positions.of_type),
    "BYTES_READ_AS_STRING": (
        values.lossy("will garble or reject values in {} records that are not UTF-8"),
        positions.of_type,
    ),
}


def finding(change: Change) -> Finding:
    if change.fault.kind == needs.NEEDED_FIELD_REMOVED:
        return needs.removed(change.path, positions.of_type(change))
    advise, locate = _KINDS[change.fault.kind]
    message, hint, patch = advise(change)
    return Finding(
        kind=change.fault.kind,
        path=change.path,
        position=locate(change),
        direction="backward" if change.backward else "forward",
        message=message,
        hint=hint,
        patch=patch,
    )
