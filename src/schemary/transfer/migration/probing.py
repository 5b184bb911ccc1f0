"""Finding what a registry's listings leave out, by asking for the schema IDs that they do not account for.

A listing may be capped, as Apicurio's is, or leave out what the user may not read. Neither says so.
"""

from collections.abc import Callable, Collection, Iterator
from enum import Enum, auto
from functools import partial
from itertools import pairwise

from schemary.client.errors import Denied, Refused, Unavailable
from schemary.client.registry import RegistryClient
from schemary.model import names
from schemary.model.contracts import MAX_NUMBER
from schemary.transfer.migration.snapshot import Id, Key, Snapshot, scope_named
from schemary.transfer.progress import FanOut
from schemary.transfer.unportable import some_of

_LONGEST_PROBED_GAP = 10_000
"""A longer one is a jump of the counter, such as Confluent Cloud's start at 100,001, and is probed at its ends."""
_PROBED_AT_ENDS = 100
_PROBED_PAST_HIGHEST = 20


class _Answer(Enum):
    ABSENT = auto()
    DENIED = auto()
    PRESENT = auto()


class Prober:
    def __init__(self, client: RegistryClient, fan_out: FanOut) -> None:
        self._client, self._fan_out = client, fan_out
        self._absent: set[Id] = set()
        """Gaps that were empty at an earlier read. A registry does not go back to fill them."""

    def complete(self, snapshot: Snapshot, read: Callable[[Collection[str]], None], *, capped: bool) -> None:
        """`read` adds subjects to the snapshot. `capped` says that a listing has a suspiciously round length."""
        listed = len(snapshot.versions)
        for context in sorted(snapshot.contexts):
            self._fill_gaps(snapshot, context, read)
        if capped or len(snapshot.versions) > listed:
            # An unlisted subject may hold only schemas that listed ones have too, and so leave no gap.
            ids = sorted({entry.context_id for entry in snapshot.versions.values()})
            self._read_holders(snapshot, ids, read)

    def _fill_gaps(self, snapshot: Snapshot, context: str, read: Callable[[Collection[str]], None]) -> None:
        answers: dict[int, _Answer] = {}
        used, reach = _ids_in(snapshot, context), _PROBED_PAST_HIGHEST
        counter = snapshot.highest_ids[context] if context in snapshot.counted else None
        while ids := [n for n in _gaps(used, counter, reach) if n not in answers and (context, n) not in self._absent]:
            answers.update(zip(ids, self._fan_out("Probing IDs", partial(self._ask, context), ids), strict=True))
            self._read_holders(snapshot, [(context, n) for n in ids if answers[n] is _Answer.PRESENT], read)
            before, used = used, _ids_in(snapshot, context)
            if len(used) > len(before):
                reach = min(2 * reach, _LONGEST_PROBED_GAP)
        unexplained = {id: answer for id, answer in sorted(answers.items()) if id not in used}
        last = max(used, default=0)
        self._absent.update((context, id) for id in unexplained if unexplained[id] is _Answer.ABSENT and id < last)
        denied = [id for id, answer in unexplained.items() if answer is _Answer.DENIED]
        # Asked again, since it may have been deleted while its subjects were looked for.
        present = (id for id, answer in unexplained.items() if answer is _Answer.PRESENT)
        orphans = [id for id in present if self._ask(context, id) is _Answer.PRESENT]
        # Karapace serves a permanently deleted schema until it restarts, and says that no subject has it.
        erased = [id for id in orphans if counter is not None and self._holders((context, id)) == []]
        orphans = sorted(set(orphans).difference(erased))
        where = names.describe(names.qualify(context))
        if erased:
            shown = some_of([*map(str, erased)])
            snapshot.notes.append(f"The source still serves IDs that it has permanently deleted: {shown}.")
        if denied:
            snapshot.unreadable.append(f"IDs of {where} that this user may not read: {some_of([*map(str, denied)])}")
        if orphans:
            snapshot.note_id(context, orphans[-1])
            shown = some_of([*map(str, orphans)])
            snapshot.unreadable.append(f"IDs of {where} that the source serves, but in no readable subject: {shown}")

    def _ask(self, context: str, id: int) -> _Answer:
        try:
            self._client.by_id(id, subject=names.qualify(context))
        except Denied:
            return _Answer.DENIED
        except Unavailable:
            raise
        except Refused:
            return _Answer.ABSENT
        return _Answer.PRESENT

    def _read_holders(self, snapshot: Snapshot, ids: list[Id], read: Callable[[Collection[str]], None]) -> None:
        found = self._fan_out("Finding unlisted subjects", self._holders, ids)
        read({key[0] for keys in found for key in keys or () if key not in snapshot.versions})

    def _holders(self, place: Id) -> list[Key] | None:
        """None if the registry does not say."""
        context, id = place
        try:
            holders = self._client.id_versions(id, subject=names.qualify(context), deleted=True)
        except Unavailable:
            raise
        except Refused:
            return None
        return [(scope_named(holder.subject), holder.version) for holder in holders]


def _ids_in(snapshot: Snapshot, context: str) -> set[int]:
    return {entry.id for entry in snapshot.versions.values() if names.context_of(entry.subject) == context}


def _gaps(used: set[int], counter: int | None, reach: int) -> Iterator[int]:
    """The unused IDs up to the registry's counter, or up to `reach` past the highest if it does not tell."""
    ordered = [0, *sorted(used)]
    end = min(ordered[-1] + reach, MAX_NUMBER) if counter is None else counter
    for low, high in pairwise([*ordered, end + 1]):
        gap = range(low + 1, high)
        yield from gap if len(gap) <= _LONGEST_PROBED_GAP else (*gap[:_PROBED_AT_ENDS], *gap[-_PROBED_AT_ENDS:])
