"""Parsing a snapshot's record schemas before they are imported, in worker processes."""

import asyncio
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source
from schemary.formats.table import RECORD_FORMATS
from schemary.registry.apicurio import catalog, contents
from schemary.registry.apicurio.addresses import address
from schemary.registry.apicurio.errors import InvalidArchive
from schemary.registry.apicurio.rows import Link
from schemary.registry.apicurio.snapshot import Snapshot
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.workers import TooCostly, Workers

BATCH_CHARACTERS = 500_000


class Reading(NamedTuple):
    """A record schema as Confluent's API prints it, or why it cannot be read."""

    text: str | None
    problem: str | None = None


def already_here(tx: Transaction, snapshot: Snapshot, context: str) -> dict[Link, Source]:
    """What the snapshot's references lead to in this registry, since a group's export has only that group."""
    found = {}
    for link in {link for text in snapshot.texts.values() for link in text.links}:
        where = address(context, link.group, link.artifact)
        held = catalog.labelled(tx.state, where.subject, link.label or "") if catalog.exists(tx, where) else None
        if isinstance(held, Version):
            found[link] = contents.source_of(tx.state, held)
    return found


async def readings_of(workers: Workers, snapshot: Snapshot, here: Mapping[Link, Source]) -> dict[int, Reading]:
    """By content ID."""
    sources, result = await asyncio.to_thread(_sources, snapshot, here)
    for batch in _batches(sources):
        try:
            result |= await workers.run(_read, batch)
        except TooCostly as error:
            raise InvalidArchive(f"One of the contents with IDs {list(batch)[:20]} cannot be read. {error}") from None
    return result


def _batches(sources: Mapping[int, Source]) -> Iterator[dict[int, Source]]:
    batch, size = {}, 0
    for id, source in sources.items():
        batch[id], size = source, size + source.size
        if size > BATCH_CHARACTERS:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _sources(snapshot: Snapshot, here: Mapping[Link, Source]) -> tuple[dict[int, Source], dict[int, Reading]]:
    """By content ID: the record schemas that are to be read, and those whose references make that hopeless."""
    versions = {(artifact.group, artifact.id, v.label): v for artifact in snapshot.artifacts for v in artifact.versions}
    formats = {version.content_id: version.format for version in versions.values() if version.state != "DRAFT"}
    needs = {
        id: {
            link: target.content_id if (target := versions.get((link.group, link.artifact, link.label or ""))) else -1
            for link in snapshot.texts[id].links
        }
        for id in formats
    }
    try:
        order = list(TopologicalSorter({id: needed.values() for id, needed in needs.items()}).static_order())
    except CycleError as error:
        raise InvalidArchive(f"The contents with IDs {error.args[1]} refer to one another in a circle.") from None
    found: dict[int, Source] = {}
    hopeless: dict[int, Reading] = {}
    for id in filter(formats.__contains__, order):
        try:
            targets = {}
            for link, needed in needs[id].items():
                if (source := found.get(needed) or here.get(link)) is None:
                    raise InvalidSchema(f"the reference '{link.name}' is not to a readable version")
                targets[link.name] = source
            text = snapshot.texts[id].text.removeprefix(contents.BOM)
            found[id] = Source(formats[id], text, targets)
        except InvalidSchema as error:
            hopeless[id] = Reading(None, str(error))
    return {id: source for id, source in found.items() if source.format in RECORD_FORMATS}, hopeless


def _read(batch: Mapping[int, Source]) -> dict[int, Reading]:
    result = {}
    for id, source in batch.items():
        try:
            result[id] = Reading(source.parse().text)
        except InvalidSchema as error:
            result[id] = Reading(None, str(error))
    return result
