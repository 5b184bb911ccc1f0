"""From Apicurio, which moves as one export zip, imported whole with its IDs."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from schemary.api.apicurio import V2, V3
from schemary.client.apicurio import ApicurioClient
from schemary.client.errors import BadReply, Denied, NotFound
from schemary.client.registry import RegistryClient
from schemary.registry.apicurio.snapshot import Snapshot
from schemary.transfer.migration.outcome import Changes, Outcome, require_whole
from schemary.transfer.migration.snapshot import MigrationError, require_none

API_PATH = re.compile(r"/apis/registry(/v[23])?/?$")

Place = tuple[str, str, str]
"""A group, an artifact and a version's label."""


class _Content(NamedTuple):
    global_id: int
    content_id: int
    text: str
    state: str


def is_apicurio(client: RegistryClient) -> bool:
    """Whether it has Apicurio's API at its root, and not Confluent's."""
    with suppress(NotFound, BadReply, Denied):
        client.call("GET", "/subjects", list[str], query={"limit": 1})
        return False
    for root in (V3, V2):
        with suppress(NotFound, BadReply, Denied):
            client.call("GET", f"{root}/system/info", dict[str, Any])
            return True
    return False


def migrate(
    archive: bytes,
    target: ApicurioClient,
    unpack: Callable[[bytes], Snapshot],
    *,
    dry_run: bool,
    allow_partial: bool = False,
) -> Outcome:
    source, held = unpack(archive), unpack(_export(target))
    desired, present = _versions(source), _versions(held)
    require_none("The registries clash", _conflicts(source, held))
    left = [f"{source.contract_rules} of Apicurio's contract rules"] if source.contract_rules else []
    if not allow_partial:
        require_whole(left)
    if not dry_run:
        target.import_zip(archive, require_empty=False, skip_contract_rules=allow_partial)
        now = _versions(unpack(_export(target)))
        require_none("After copying, the target still differs from the source", _differences(desired, now))
    changes = Changes(len(desired.keys() - present.keys()))
    return Outcome(len(source.artifacts), len(desired), changes, not (dry_run or left), [], left)


def _export(target: ApicurioClient) -> bytes:
    try:
        return target.export_zip()
    except NotFound:
        raise MigrationError(
            "The target lacks Apicurio's API. To copy through Confluent's, give the source as URL/apis/ccompat/v7."
        ) from None


def _versions(snapshot: Snapshot) -> dict[Place, _Content]:
    return {
        (artifact.group, artifact.id, v.label): _Content(
            v.global_id, v.content_id, snapshot.texts[v.content_id].text, v.state
        )
        for artifact in snapshot.artifacts
        for v in artifact.versions
    }


def _conflicts(source: Snapshot, held: Snapshot) -> Iterator[str]:
    present = _versions(held)
    owners = {facts.global_id: place for place, facts in present.items()}
    for place, facts in _versions(source).items():
        if place in present:
            yield from _differences({place: facts}, present)
        elif facts.global_id in owners:
            owner = _named(owners[facts.global_id])
            yield f"{_named(place)} has global ID {facts.global_id}, as {owner} has at the target"
        elif facts.content_id in held.texts and held.texts[facts.content_id].text != facts.text:
            yield f"{_named(place)} has content ID {facts.content_id}, which is other content at the target"


def _differences(desired: dict[Place, _Content], present: dict[Place, _Content]) -> Iterator[str]:
    for place, facts in desired.items():
        if (other := present.get(place)) is None:
            yield f"{_named(place)} is missing"
            continue
        # An old export may have no global IDs.
        known = facts if facts.global_id > 0 else facts._replace(global_id=other.global_id)
        if parts := [name for name, a, b in zip(_Content._fields, known, other, strict=True) if a != b]:
            yield f"{_named(place)} has another {' and '.join(parts).replace('_id', ' ID')} at the target"


def _named(place: Place) -> str:
    return f"version '{place[2]}' of '{place[0]}/{place[1]}'"
