"""Searching artifacts, versions and groups. Results hold only what the caller may see.

A search takes turns with other requests, so it may or may not see a change that is made while it runs.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct

from schemary.model import names
from schemary.registry.apicurio import catalog, contents, directory, groups
from schemary.registry.apicurio.addresses import prefix_of
from schemary.registry.apicurio.directory import Entry
from schemary.registry.apicurio.rows import NOTHING, About, Revision
from schemary.registry.engine.caller import Action
from schemary.registry.engine.node import Node
from schemary.registry.engine.schema_rows import Group, Version, content_key
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.yielding import job_turn, yielding

_ARTIFACTS_AT_ONCE = 50
_COMPARED_AT_ONCE = 500
"""Versions, in one job for a worker process."""


class Criteria(Struct, frozen=True, kw_only=True):
    """What is empty matches everything. `group`, `artifact` and `name` may begin or end with `*`."""

    context: str
    group: str = ""
    artifact: str = ""
    format: str = ""
    name: str = ""
    """It matches the artifact's ID too."""
    description: str = ""
    """Any part of it."""
    labels: Sequence[str] = ()
    """Each is `key` or `key:value`, in any case, and each has to match."""
    label: str = ""
    state: str = ""
    global_id: int | None = None
    content_id: int | None = None
    containing: str = ""
    text: str | None = None
    canonical: bool = False

    @property
    def by_version(self) -> bool:
        return self.global_id is not None or self.content_id is not None or self.text is not None

    @property
    def by_description(self) -> bool:
        return bool(self.name or self.description or self.labels)

    def describes(self, about: About, id: str) -> bool:
        if about is NOTHING:
            return not (self.description or self.labels) and _like(self.name, id)
        return (
            (_like(self.name, id) or _like(self.name, about.name or ""))
            and self.description.lower() in (about.description or "").lower()
            and all(_labelled(about, wanted.lower()) for wanted in self.labels)
        )


async def in_group(tx: Transaction, context: str, group: str) -> list[Entry]:
    found = await directory.under(tx.state, names.qualify(context, prefix_of(group)))
    return await yielding(found, lambda some: _visible(tx, context, "describe", (e for e in some if e.group == group)))


async def artifacts(node: Node, tx: Transaction, criteria: Criteria) -> list[Entry]:
    def matching(some: Iterable[Entry]) -> Iterable[Entry]:
        if criteria.format:
            some = [entry for entry in some if entry.format == criteria.format]
        return [e for e in some if criteria.describes(e.about, e.artifact)] if criteria.by_description else some

    found = await _candidates(tx, criteria, "describe" if criteria.text is None else "read")
    if criteria.by_version:
        held = await yielding(found, partial(_by_version, tx, criteria), at_once=_ARTIFACTS_AT_ONCE)
        holders = {version.subject for version in await _alike(node, tx, criteria, held)}
        found = await yielding(found, lambda some: [entry for entry in some if entry.subject in holders])
    return await yielding(found, matching)


async def versions(node: Node, tx: Transaction, criteria: Criteria) -> Sequence[Revision]:
    def matching(some: Sequence[Entry]) -> Sequence[Revision]:
        state, found = tx.state, _by_version(tx, criteria, some)
        if criteria.label or criteria.state:
            found = [v for v in found if criteria.label in ("", v.label) and criteria.state in ("", v.state)]
        if criteria.format:
            found = [version for version in found if catalog.format_of(state, version) == criteria.format]
        if criteria.by_description:
            ids = {entry.subject: entry.artifact for entry in some}
            found = [v for v in found if criteria.describes(catalog.about(state, v), ids[v.subject])]
        if criteria.containing:
            found = [version for version in found if criteria.containing in contents.text_of(state, version)]
        return found

    # Whoever can search by text can find out what the text is.
    action: Action = "read" if criteria.text is not None or criteria.containing else "describe"
    found = await yielding(await _candidates(tx, criteria, action), matching, at_once=_ARTIFACTS_AT_ONCE)
    return await _alike(node, tx, criteria, found)


async def matching_groups(tx: Transaction, criteria: Criteria) -> list[groups.Described]:
    """The default group is not listed, as in Apicurio."""

    def matching(some: Sequence[Group]) -> list[groups.Described]:
        named = (group for group in some if _like(criteria.group, group.name) and groups.may_see(tx, group))
        return [g for g in (groups.described(tx.state, group) for group in named) if criteria.describes(g.about, "")]

    return await yielding(groups.rows(tx.state, criteria.context), matching, at_once=1)


async def _candidates(tx: Transaction, criteria: Criteria, action: Action) -> list[Entry]:
    """The artifacts at the addresses asked for, less most of those that lack the ID or the text."""
    state, context = tx.state, criteria.context
    found: Sequence[Entry]
    if (subjects := await _subjects(state, criteria)) is not None:
        found = await directory.of(state, sorted(set(subjects)))
    else:
        prefix = prefix_of(criteria.group) if _is_exact(criteria.group) else ""
        found = await directory.under(state, names.qualify(context, prefix))

    def admitted(some: Iterable[Entry]) -> list[Entry]:
        if criteria.group or criteria.artifact:
            some = [e for e in some if _like(criteria.group, e.group) and _like(criteria.artifact, e.artifact)]
        return _visible(tx, context, action, some)

    return await yielding(found, admitted)


async def _subjects(state: State, criteria: Criteria) -> list[str] | None:
    """The few that can match, if the criteria name them or an index has them."""
    context, group, artifact = criteria.context, criteria.group, criteria.artifact
    if _is_exact(artifact):
        every = [group] if _is_exact(group) else [names.DEFAULT_GROUP, *(g.name for g in groups.rows(state, context))]
        return [names.qualify(context, prefix_of(name) + artifact) for name in every]
    if criteria.global_id is not None:
        await state.build_gradually(catalog.BY_GLOBAL_ID)
        return [found.subject for found in catalog.with_global_id(state, context, criteria.global_id)]
    if criteria.content_id is not None:
        return [found.subject for found in state.holders(content_key(context, criteria.content_id))]
    if criteria.text is not None and not criteria.canonical:
        return [found.subject for found in await contents.holding(state, context, criteria.text)]
    return None


def _visible(tx: Transaction, context: str, action: Action, entries: Iterable[Entry]) -> list[Entry]:
    shown = [entry for entry in entries if entry.context == context and entry.format in catalog.SHOWN]
    return shown if tx.caller.unrestricted else [entry for entry in shown if tx.may(action, entry.subject)]


def _by_version(tx: Transaction, criteria: Criteria, entries: Sequence[Entry]) -> Sequence[Revision]:
    """Their versions that have the IDs, and the text if it has to be exact."""
    found: Sequence[Revision] = catalog.revisions(tx.state, *[entry.subject for entry in entries])
    if criteria.global_id is not None:
        found = [version for version in found if version.global_id == criteria.global_id]
    if criteria.content_id is not None:
        # A draft's ID is only held for show.
        found = [version for version in found if version.id == criteria.content_id and version.state != "DRAFT"]
    return found if criteria.text is None or criteria.canonical else _with_text(tx, criteria, found)


async def _alike(node: Node, tx: Transaction, criteria: Criteria, found: Sequence[Revision]) -> Sequence[Revision]:
    """Those that have the text's canonical form, if that is asked for. It may take a worker process to tell."""
    if criteria.text is None or not criteria.canonical:
        return found

    def compare(some: Sequence[Revision], tx: Transaction) -> list[Version]:
        return _with_text(tx, criteria, [version for version in some if catalog.is_present(tx.state, version)])

    same: list[Revision] = []
    for start in range(0, len(found), _COMPARED_AT_ONCE):
        await job_turn()
        same += await node.settle(tx, partial(compare, found[start : start + _COMPARED_AT_ONCE]))
    return same


def _with_text(tx: Transaction, criteria: Criteria, found: Iterable[Revision]) -> list[Version]:
    stored = (version for version in found if isinstance(version, Version))
    if criteria.format:
        stored = (version for version in stored if tx.state.content(version).format == criteria.format)
    return contents.matching(tx, stored, criteria.text or "", None, canonical=criteria.canonical)


def _is_exact(pattern: str) -> bool:
    return bool(pattern) and pattern.strip("*") == pattern


def _like(pattern: str, text: str) -> bool:
    core = pattern.strip("*")
    if pattern.startswith("*"):
        return core in text if pattern.endswith("*") else text.endswith(core)
    return text.startswith(core) if pattern.endswith("*") or not pattern else text == pattern


def _labelled(about: About, wanted: str) -> bool:
    """A key may hold colons too, so the whole is also tried as a key."""
    key, _, value = wanted.rpartition(":")
    pairs = [(name.lower(), (text or "").lower()) for name, text in (about.labels or {}).items()]
    return any(
        wanted == f"{k}:{v}" or _like(wanted, k) or (key and _like(key, k) and _like(value, v)) for k, v in pairs
    )
