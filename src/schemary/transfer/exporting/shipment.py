"""What one round has to have at the target, under the names that it has there. No I/O."""

from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from schemary.model import names
from schemary.model.contracts import parameter_of, rules_in
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.exporters.backlog import Backlog
from schemary.registry.exporters.selection import Selection
from schemary.registry.subjects.references import target
from schemary.transfer.migration.keys import DekId, Keys
from schemary.transfer.migration.snapshot import Entry, Key, MigrationError


@dataclass
class Shipment:
    versions: dict[Key, Entry]
    unchecked: set[Key]
    """Those that are read back even if the target lists their numbers. The others were, in an earlier round."""
    erased: set[tuple[Key, int]]
    """What the source has permanently deleted, each with its ID."""
    keys: Keys = field(default_factory=Keys)
    erased_keys: set[str] = field(default_factory=set)
    """Their items: see `DekId.item`."""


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
    _add_keys(shipment, state, backlog, [subject for subject in origins.values() if selection.names(subject)])
    return shipment


def _add_keys(shipment: Shipment, state: State, backlog: Backlog, subjects: Collection[str]) -> None:
    """With the KEKs that rules name, so that a producer at the target can make a subject's first DEK."""
    selection = backlog.selection
    rules = ((rule, entry.metadata) for entry in shipment.versions.values() for rule in rules_in(entry.rule_set))
    named = {parameter_of(rule, metadata, "encrypt.kek.name") for rule, metadata in rules}
    keks, deks = selection.keys(state, subjects, filter(None, named))
    shipment.keys = Keys.of(keks, [replace(dek, subject=selection.renamed(dek.subject)) for dek in deks])
    for subject, erased in backlog.erased_deks:
        if selection.may_read(state, subject):
            for version, fingerprint in zip(erased["versions"], erased["fingerprints"], strict=True):
                id = DekId(erased["kek"], selection.renamed(subject), version, erased["algorithm"])
                shipment.erased_keys.add(id.item(fingerprint))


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
