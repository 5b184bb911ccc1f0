"""What each version is to Pulsar. This binds every dialect, so none is a way to change a topic's type.

Several of Pulsar's types share a format: JSON and PROTOBUF are written in Avro's notation, but their messages are
not Avro. So the type is kept beside the version, and a version from another dialect inherits it.
"""

from collections.abc import Sequence

from schemary.formats.findings import Comparison, Finding
from schemary.formats.levels import LEVELS, baselines
from schemary.formats.pulsar.info import PULSAR_ONLY, Declared, SchemaInfo
from schemary.formats.source import Source, is_costly
from schemary.formats.table import RECORD_FORMATS
from schemary.registry.engine.rows import Attachment
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.inheritance import common_level
from schemary.registry.subjects.references import source_of
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

FORMATS = frozenset((*RECORD_FORMATS, PULSAR_ONLY))
"""The formats that Pulsar's API shows."""

_derived: SizedCache[bytes, Declared] = SizedCache(16_000_000, seconds=IDLE_SECONDS)


class Declaration(Attachment, frozen=True):
    table = "pulsar"

    info: SchemaInfo
    """Exactly as it was uploaded, or as `inherited` made it."""
    kind: str

    @property
    def key(self) -> str:
        return f"{self.version}/{self.subject}"


def declared(tx: Transaction, version: Version) -> Declared:
    """The version has to be of a format that Pulsar's API shows."""
    if own := stored(tx, version):
        return own
    source = source_of(tx.state, tx.state.content(version))
    if known := _derived.get(source.key):
        return known
    result = _declare(tx, source, None)
    return _derived.put(source.key, result, len(result.info.schema) + 300)


def info_of(tx: Transaction, version: Version) -> SchemaInfo:
    """That of `declared`, at no cost for what Pulsar's API uploaded and for Avro that has nothing to write in."""
    if row := tx.state.get(Declaration, version.key):
        return row.info
    content = tx.state.content(version)
    plain = content.format == "AVRO" and not content.references
    return SchemaInfo("AVRO", content.text) if plain else declared(tx, version).info


def inherited(tx: Transaction, source: Source, earlier: Sequence[Version]) -> Declared | None:
    """What a schema from another dialect is after these live versions, if Pulsar has declared the last."""
    last = stored(tx, earlier[-1]) if earlier else None
    return _declare(tx, source, last) if last and source.format in RECORD_FORMATS else None


def stored(tx: Transaction, version: Version) -> Declared | None:
    row = tx.state.get(Declaration, version.key)
    return Declared(row.info, row.kind) if row else None


def store(tx: Transaction, new: Admission, version: Version) -> None:
    if own := new.declared or inherited(tx, new.candidate.source, new.earlier):
        tx.put(Declaration(version.subject, version.number, own.info, own.kind))


def of_candidate(tx: Transaction, new: Admission) -> Declared | None:
    """What a new version would be to Pulsar, if Pulsar has declared it or a version before it."""
    own = stored(tx, new.stored) if new.stored else new.declared
    if own is None and tx.state.rows(Declaration):
        own = inherited(tx, new.candidate.source, new.earlier) or inherited(tx, new.candidate.source, new.peers)
    return own


def check_type(tx: Transaction, new: Admission) -> Comparison | None:
    own = of_candidate(tx, new)
    if own is None:
        return None
    level = common_level(new.level)
    for version in reversed(baselines(new.peers, level)):
        if tx.state.content(version).format in FORMATS and (before := declared(tx, version).kind) != own.kind:
            finding = Finding(
                kind="SCHEMA_TYPE_CHANGED",
                path="",
                direction=LEVELS[level].directions[0],
                version=version.number,
                message=f"To Pulsar the earlier version is {before} and this one is {own.kind}, "
                "so neither side can decode the other's messages.",
                hint=f"Keep it {before}, use a new topic, or set the strategy to ALWAYS_COMPATIBLE for the change.",
                no_example="The two types share no encoding.",
            )
            return Comparison([finding])
    return None


def _declare(tx: Transaction, source: Source, earlier: Declared | None) -> Declared:
    # Imported here so that a registry without Pulsar topics never loads it.
    from schemary.formats.pulsar.to_pulsar import declare

    return tx.compute(("declare", source.key, repr(earlier)), declare, source, earlier, costly=is_costly(source))
