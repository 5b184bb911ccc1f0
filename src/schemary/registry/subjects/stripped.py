"""Versions that were stored without the custom options of the Protobuf descriptor that they came from.

Confluent drops those options, as release 0.2.0 did, so its serializers go on sending a descriptor that no stored text
equals. Such a version is found by the descriptor's text without options. The first descriptor that is registered as
it becomes its own, so that one with other options is a change, and gets a version that holds them.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from schemary.registry.engine.freeze import is_frozen
from schemary.registry.engine.schema_rows import OPTIONS_KEPT, Version
from schemary.registry.engine.standby import standby_of
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.inheritance import mode_for
from schemary.registry.subjects.proposals import Candidate, find, find_stripped


def find_or_claim(tx: Transaction, candidate: Candidate, versions: Sequence[Version]) -> Version | None:
    """The version that registering the candidate again gives."""
    if (found := find(tx, candidate, versions)) or not candidate.stripped:
        return found
    if (found := find_stripped(tx, candidate, versions)) is None:
        return None
    if found.options:
        return found if found.options == candidate.stripped.digest else None
    state = tx.state
    if mode_for(state, found.subject) == "READWRITE" and not (is_frozen(state) or standby_of(state)):
        found = replace(found, options=candidate.stripped.digest)
        tx.put(found)
    return found


def options_of(tx: Transaction, subject: str, candidate: Candidate) -> str | None:
    """`Version.options` for a new version. One that changes only metadata or rules is as the one before it."""
    if candidate.source.format != "PROTOBUF":
        return None
    versions = tx.state.subjects.get(subject)
    if versions and tx.state.content(versions[-1]).text == candidate.text:
        return versions[-1].options
    return OPTIONS_KEPT
