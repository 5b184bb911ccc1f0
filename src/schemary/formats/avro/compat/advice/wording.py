"""What every piece of advice is made of."""

from collections.abc import Sequence
from typing import NamedTuple

from schemary.formats.avro.compat.change import Change, Patch
from schemary.formats.avro.syntax.model import Field


class Advice(NamedTuple):
    message: str
    hint: str
    patch: Patch | None = None


def consumers(change: Change) -> str:
    return "consumers on the new schema" if change.backward else "consumers still on the old schema"


def age(change: Change) -> str:
    return "old" if change.backward else "new"


def subject(change: Change) -> str:
    return f"Field '{change.path}'" if change.path else "The schema"


def series(words: Sequence[str], joiner: str) -> str:
    shown = [*words[:5], f"{len(words) - 5} more"] if len(words) > 6 else words
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else shown[0]


def faulty_field(change: Change) -> Field:
    assert change.fault.field is not None
    return change.fault.field


def within(change: Change) -> str:
    return f" in '{change.path}'" if change.path else ""
