"""Stores a summary with each version of a long history, however it came: registered, imported or from an old release.

A request parses only the versions that have none. So after a restart it parses a few, however long the history is.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from schemary.formats.pulsar.from_pulsar import duplicate_form
from schemary.formats.source import Source
from schemary.formats.table import schema_class
from schemary.model.contracts import property_of
from schemary.registry.apicurio.canonical import canonical_form
from schemary.registry.apicurio.contents import source_of
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.engine.version_summary import REVISION, Summary
from schemary.registry.pulsar.declarations import Declaration
from schemary.registry.subjects import analysis, retired
from schemary.registry.subjects.inheritance import config_for
from schemary.registry.subjects.proposals import LONG_HISTORY
from schemary.runtime.workers import Busy, TooCostly
from schemary.runtime.yielding import job_turn, yielding
from schemary.store.errors import StoreError

log = logging.getLogger(__name__)

Form = Callable[[Source], str]

_POLL_SECONDS = 1
_RETRY_SECONDS = 30
_FEW_CHARACTERS = 250_000
"""So little of a history is left to requests, which spares most subjects the extra commits."""


class _Due(NamedTuple):
    version: Version
    before: Version | None
    """Only where the numbers that it dropped matter."""


class Summarizer:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._offset = -1
        """The subjects that changed up to here are done."""
        self._unreadable: set[str] = set()

    async def run(self) -> None:
        replica, position = self._node.replica, None
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if replica.loaded and replica.position != position:
                position = replica.position
                try:
                    await self.catch_up()
                except Exception as error:
                    # Summaries only save time, so no failure here may stop the node.
                    level = logging.DEBUG if isinstance(error, Busy | StoreError) else logging.ERROR
                    log.log(level, "Summarizing versions is put off: %s", error, exc_info=True)
                    position = None
                    await asyncio.sleep(_RETRY_SECONDS)

    async def catch_up(self) -> None:
        replica = self._node.replica
        state, offset = replica.state, replica.position.offset
        if state.restoring:
            self._offset = -1
            return
        if offset < self._offset or (keys := replica.recent.keys_after(self._offset)) is None:
            changed = state.subject_names()
        else:
            changed = sorted({key.partition("/")[2] for table, key in keys if table == Version.table})

        def long(some: Sequence[str]) -> list[str]:
            return [subject for subject in some if len(state.subjects.get(subject, ())) >= LONG_HISTORY]

        for subject in await yielding(changed, long):
            await job_turn()
            while await self._summarize_some(subject):
                pass
        self._offset = offset

    async def _summarize_some(self, subject: str) -> bool:
        """False once there is nothing more to do."""
        state = self._node.replica.state
        if state.restoring or not (versions := state.subjects.get(subject)):
            return False
        forms: list[Form] = [analysis.lookup_form, analysis.normal_form, canonical_form]
        if state.get(Declaration, versions[-1].key):
            forms.append(duplicate_form)
        due = [each for each in _due(state, versions, forms) if each.version.key not in self._unreadable]

        def weight(each: _Due) -> int:
            return len(state.content(each.version).text) + analysis.VERSION_CHARACTERS

        if sum(map(weight, due)) < _FEW_CHARACTERS:
            return False
        batch = analysis.batches(due, lambda each: weight(each) + _referenced_size(state, each.version))[0]
        job = [(source_of(state, own), source_of(state, before) if before else None) for own, before in batch]
        try:
            summaries = await self._node.workers.run(_summarize, job, forms)
        except (TooCostly, RuntimeError) as error:
            log.warning("Some versions of subject '%s' could not be summarized: %s", subject, error)
            self._unreadable.update(each.version.key for each in batch)
            return True
        await self._node.retry(SERVER, partial(_store, batch, summaries))
        return True


def _referenced_size(state: State, version: Version) -> int:
    content = state.content(version)
    return source_of(state, version).size - len(content.text) if content.references else 0


def _due(state: State, versions: Sequence[Version], forms: Sequence[Form]) -> list[_Due]:
    group = config_for(state, versions[0].subject).compatibility_group
    latest: dict[str | None, Version] = {}
    due = []
    for version in versions:
        content, summary, before = state.content(version), version.summary, None
        # A newer release's summary stays, or the nodes of a rolling upgrade would undo each other's work for ever.
        is_newer = summary is not None and summary.revision > REVISION
        if not version.deleted and schema_class(content.format).numbered:
            peers = property_of(content.metadata, group) if group else None
            before, latest[peers] = latest.get(peers), version
        has_digests = summary is not None and all(summary.digest(form.__name__) for form in forms)
        has_numbers = before is None or (summary is not None and summary.is_after(before.id))
        if not (is_newer or (has_digests and has_numbers)):
            due.append(_Due(version, before))
    return due


def _summarize(job: list[tuple[Source, Source | None]], forms: list[Form]) -> list[Summary]:
    summaries = []
    for source, before in job:
        digests = tuple((form.__name__, analysis.digest_of(source, form)) for form in forms)
        dropped = retired.dropped_between(before, source) if before else []
        summaries.append(Summary(REVISION, digests, dropped=retired.packed(dropped)))
    return summaries


def _store(batch: list[_Due], summaries: list[Summary], tx: Transaction) -> None:
    for (version, before), summary in zip(batch, summaries, strict=True):
        current = tx.state.get(Version, version.key)
        new = replace(summary, follows=before.id if before else None)
        if current and current.id == version.id and current.summary != new:
            tx.put(replace(current, summary=new))
