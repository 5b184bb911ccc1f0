"""Advice on values that resolve, but as another amount, time or sort of thing."""

from collections.abc import Callable

from schemary.formats.avro.compat.advice.wording import Advice, age, consumers, subject
from schemary.formats.avro.compat.change import Change, Patch
from schemary.formats.avro.compat.meanings import Difference, Meaning, bits
from schemary.formats.avro.syntax.printer import describe


def rescaled(change: Change) -> Advice:
    old, new = _meanings(change)
    shift = new.scale - old.scale if change.backward else old.scale - new.scale
    factor = f"{10 ** abs(shift):,}" if abs(shift) < 10 else f"10^{abs(shift)}"
    precision = (max if change.backward else min)(old.precision, max(new.precision, old.scale))
    values = {"scale": old.scale} | ({"precision": precision} if precision != new.precision else {})
    edit = " and ".join(f'"{key}" back to {value}' for key, value in values.items())
    return Advice(
        f"{subject(change)} changed its decimal scale from {old.scale} to {new.scale}, so {consumers(change)} "
        f"would silently read {age(change)} values {factor} times too {'small' if shift > 0 else 'large'}.",
        f"Set {edit}, and use a new field for values of scale {new.scale}.",
        _restate(change, values),
    )


def narrowed(change: Change) -> Advice:
    old, new = (meaning.precision for meaning in _meanings(change))
    return Advice(
        f"{subject(change)} changed its decimal precision from {old} to {new} digits, "
        f"so {consumers(change)} cannot hold the largest {age(change)} values.",
        f'Set "precision" to {old} or {"more" if change.backward else "less"}.',
        _restate(change, {"precision": old}),
    )


def unit_changed(change: Change) -> Advice:
    old, new = _meanings(change)
    written, read = (old, new) if change.backward else (new, old)
    sort = "logical type" if "." not in old.name else '"connect.name"'
    return Advice(
        f"{subject(change)} changed from {old.name} to {new.name}, "
        f"so {consumers(change)} would silently read {written.sense} as {read.sense}.",
        f"Change it back to {change.old.kind} with {sort} {old.name}, and use a new field for {new.name} values.",
        change.revert(),
    )


def integer_narrowed(change: Change) -> Advice:
    was, now = f"int{bits(change.old)}", f"int{bits(change.new)}"
    return Advice(
        f"{subject(change)} changed from {was} to {now} in Kafka Connect, "
        f"so {consumers(change)} would silently cut large {age(change)} values to {bits(change.place.reader)} bits.",
        f"Change it back to {was}, and use a new field for {now} values.",
        change.revert(),
    )


def breaking(effect: str) -> Callable[[Change], Advice]:
    def adviser(change: Change) -> Advice:
        was, now = _names(change)
        hint = f"Change it back to {was}, and use a new field for {now} values."
        return Advice(_changed(change, effect), hint, change.revert())

    return adviser


def lossy(effect: str) -> Callable[[Change], Advice]:
    def adviser(change: Change) -> Advice:
        was, now = _names(change)
        return Advice(_changed(change, effect), f"If that matters, keep {was}, and use a new field for {now} values.")

    return adviser


def _changed(change: Change, effect: str) -> str:
    was, now = _names(change)
    return f"{subject(change)} changed from {was} to {now}, so {consumers(change)} {effect.format(age(change))}."


def _sides(change: Change) -> tuple[Meaning | None, Meaning | None]:
    """The old and the new."""
    if not change.fault.others:
        return None, None
    found: Difference = change.fault.others[0]
    return (found.written, found.read) if change.backward else (found.read, found.written)


def _meanings(change: Change) -> tuple[Meaning, Meaning]:
    old, new = _sides(change)
    assert old is not None
    assert new is not None
    return old, new


def _names(change: Change) -> tuple[str, str]:
    old, new = _sides(change)
    return old.name if old else describe(change.old), new.name if new else describe(change.new)


def _restate(change: Change, values: dict[str, int]) -> Patch | None:
    """Connect repeats a decimal's numbers in its parameters, so there the whole type goes back."""
    if "connect.name" in change.old.props or "connect.name" in change.new.props:
        return change.revert()
    return change.annotate(**values)
