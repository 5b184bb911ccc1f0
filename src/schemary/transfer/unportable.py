"""Telling the user what a copy through Confluent's API leaves behind."""

from collections.abc import Callable, Sequence

from schemary.client.errors import BadReply, Refused
from schemary.client.registry import RegistryClient

_NAMES_SHOWN = 5


def left_behind(source: RegistryClient, selected: Callable[[str], bool], copied: Sequence[str] = ()) -> list[str]:
    """A note for each kind of thing that the `selected` subjects have. Only Schemary has any.

    `copied` names the kinds that the caller takes along by other means.
    """
    try:
        kinds = source.call("GET", "/api/v1/migration/unportable", dict[str, list[str]])
    except (Refused, BadReply):
        return []
    found = {kind: list(filter(selected, subjects)) for kind, subjects in kinds.items() if kind not in copied}
    notes = [f"Not copied: {kind} ({some_of(subjects)})." for kind, subjects in found.items() if subjects]
    return notes and [*notes, "Confluent's API cannot carry those. `schemary backup` has them."]


def some_of(names: Sequence[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
