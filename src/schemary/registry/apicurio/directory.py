"""What lists and searches ask of each subject, worked out once and kept until that subject changes.

An entry never changes, so it can be read in any thread and after its subject is gone. Nothing here checks a permission.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from schemary.model import names
from schemary.registry.apicurio import catalog
from schemary.registry.apicurio.addresses import prefix_of
from schemary.registry.apicurio.rows import NOTHING, About, Artifact
from schemary.registry.engine.schema_rows import LATEST, Content, Placement, Version
from schemary.registry.engine.state import State
from schemary.registry.subjects import queries
from schemary.runtime.cache import SizedCache
from schemary.runtime.yielding import yielding


class Entry(Struct, frozen=True, gc=False):
    subject: str
    versions: list[Version]
    row: Artifact | None
    placement: Placement | None
    """The rest follows from these."""
    context: str
    group: str
    artifact: str
    about: About
    format: str
    latest: Version | None
    """The latest live version, or the last of all if none is live."""
    content: Content | None
    """The latest's."""

    @property
    def described(self) -> Artifact:
        return catalog.described(self.subject, self.row, self.versions, self.format)


async def under(state: State, prefix: str) -> Sequence[Entry]:
    """The subjects that begin with the prefix, as `catalog.names_with` orders them."""
    lists = state.derived(_no_lists, Version, Artifact, Placement)
    if (known := lists.get(prefix)) is not None:
        return known
    found = await of(state, catalog.names_with(state, prefix))
    return lists.put(prefix, found, len(found) + len(prefix) + 100)


async def of(state: State, subjects: Iterable[str]) -> list[Entry]:
    """Those of the subjects that exist."""
    kept, rows, placements = state.derived(_no_entries), state.rows(Artifact), state.rows(Placement)
    # Nothing else drops the entry of a subject that was deleted.
    if len(kept) > 2 * (len(state.subjects) + len(rows)):
        kept.clear()

    def current(some: Sequence[str]) -> Iterator[Entry]:
        for subject in some:
            versions, row, placement = state.subjects.get(subject, []), rows.get(subject), placements.get(subject)
            entry = kept.get(subject)
            if entry and entry.versions == versions and entry.row is row and entry.placement is placement:
                yield entry
            elif versions or row:
                kept[subject] = entry = _entry(state, subject, versions.copy(), row, placement)
                yield entry

    return await yielding(subjects, current)


def _entry(
    state: State, subject: str, versions: list[Version], row: Artifact | None, placement: Placement | None
) -> Entry:
    context, artifact = names.split(subject)
    group = placement.group if placement else names.DEFAULT_GROUP
    if placement:
        artifact = artifact.removeprefix(prefix_of(group))
    about, format, latest, content = row.about if row else NOTHING, row.format if row else "", None, None
    if versions:
        latest, content = versions[-1], state.content(versions[-1])
        format = content.format
        if latest.state == "DISABLED":
            latest = queries.pick(versions, LATEST) or latest
            content = state.content(latest)
    return Entry(subject, versions, row, placement, context, group, artifact, about, format, latest, content)


def _no_lists(state: State) -> SizedCache[str, list[Entry]]:
    return SizedCache(4_000_000)


def _no_entries(state: State) -> dict[str, Entry]:
    return {}
