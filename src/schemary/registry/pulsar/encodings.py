"""The admission check for Pulsar's types that are written in Avro's notation but are not Avro."""

from msgspec.structs import replace

from schemary.formats.findings import Comparison
from schemary.formats.levels import LEVELS, baselines
from schemary.formats.severities import graded
from schemary.formats.source import is_costly
from schemary.registry.engine.transaction import Transaction
from schemary.registry.pulsar import declarations
from schemary.registry.subjects import severities
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.inheritance import common_level
from schemary.registry.subjects.references import source_of


def check_encoding(tx: Transaction, new: Admission) -> Comparison | None:
    own = declarations.of_candidate(tx, new)
    if own is None or own.info.type not in ("JSON", "PROTOBUF", "KEY_VALUE"):
        return None
    # Imported here so that a registry without Pulsar topics never loads it.
    from schemary.formats.pulsar.encodings import misread

    level, lenient = common_level(new.level), new.config.compatibility_policy == "LENIENT"
    findings = []
    for version in baselines(new.peers, level):
        earlier = declarations.stored(tx, version)
        if earlier is None or earlier.kind != own.kind:
            continue
        costly = is_costly(new.candidate.source, source_of(tx.state, tx.state.content(version)))
        for direction in LEVELS[level].directions:
            key = "misread", repr(own), repr(earlier), direction
            found = tx.compute(key, misread, own.info, earlier.info, direction, costly=costly)
            findings += [replace(each, version=version.number, passes_if_lenient=not lenient) for each in found]
    comparison = Comparison(warnings=findings) if lenient else Comparison(findings)
    return graded(comparison, severities.in_force(tx.state, new.subject))
