"""What one round has to have at the target, under the names that it has there. No I/O."""

from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from schemary.model import names
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.exporters.backlog import Backlog
from schemary.registry.exporters.selection import Selection
from schemary.registry.subjects.references import target
from schemary.transfer.migration.snapshot import Entry, Key, MigrationError


@dataclass
class Shipment:
    versions: dict[Key, Entry]
    unchecked: set[Key]
    """Those that are read back even if the target lists their numbers. The others were, in an earlier round."""
    erased: set[tuple[Key, int]]
    """What the source has permanently deleted, each with its ID."""


def shipment_of(state: State, backlog: Backlog, compared: Collection[str]) -> Shipment:
    """`compared` are subjects of which nothing is taken on trust."""
    selection = backlog.selection
    shipment = Shipment({}, set(), set())
    for subject, number, id in backlog.erased:
        # Asking the target about it would give away its name.
        if selection.may_read(state, subject):
            shipment.erased.add(((selection.renamed(subject), number), id))
    origins: dict[str, str] = {}
    for version in selection.versions(state, {*backlog.changed, *compared}):
        entry = _entry(state, selection, version)
        if (other := origins.setdefault(entry.subject, version.subject)) != version.subject:
            raise MigrationError(f"'{other}' and '{version.subject}' would both be '{entry.subject}' at the target.")
        shipment.versions[entry.key] = entry
        shipment.erased.discard((entry.key, entry.id))
        if version.subject in compared or version.number in backlog.changed.get(version.subject, ()):
            shipment.unchecked.add(entry.key)
    return shipment


def _entry(state: State, selection: Selection, version: Version) -> Entry:
    content, subject = state.content(version), selection.renamed(version.subject)
    context, references = names.context_of(subject), []
    for reference in content.references:
        meant = selection.renamed(target(content.context, reference)[0])
        # A spelling that still holds is kept, since the GUID depends on it.
        is_right = target(context, reference)[0] == meant
        references.append(reference if is_right else replace(reference, subject=names.relative_to(context, meant)))
    schema = content.format, content.text, tuple(references), content.metadata, content.rule_set
    return Entry(subject, version.number, version.id, *schema, version.deleted, None, version.created_at)
