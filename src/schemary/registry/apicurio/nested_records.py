"""The artifacts that Apicurio's Kafka Connect converter makes for the records inside a topic's schema.

Version 3 of the converter registers each nested record under its full name, and then the topic's schema with references
to them. That schema is compared with its references written out, so it is what protects the topic's consumers. A nested
record's own versions are no history: unrelated tables and connectors share them. Comparing those would refuse what
breaks nobody, and would overrule the topic's level. So such an artifact's default level is NONE.
"""

import re

from msgspec.structs import replace

from schemary.formats.source import Source, is_costly
from schemary.registry.apicurio.addresses import Address
from schemary.registry.engine.schema_rows import Placement
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import references
from schemary.registry.subjects.inheritance import group_of

# The converter numbers a schema's unnamed records from the outside in, so one with a number is always nested.
_UNNAMED = re.compile(r"[\w.]+\.ConnectDefault(\d*)")


def relax(tx: Transaction, where: Address) -> None:
    """Before a further version is added. A level that is set on the artifact, or above it, still applies."""
    state, subject = tx.state, where.subject
    versions = state.subjects.get(subject)
    if not versions:
        return
    placement = state.get(Placement, subject) or Placement(subject, 0, group_of(state, subject))
    # The first version decides, or a writer could shed the checks by adding `connect.name`.
    first = state.content(versions[0])
    unnamed = _UNNAMED.fullmatch(where.artifact)
    if placement.default_level or first.format != "AVRO" or not (unnamed or '"connect.name"' in first.text):
        return
    # With QualifiedRecordIdStrategy a topic's whole schema has such a name too, but nothing refers to it.
    if not (unnamed and unnamed[1]) and not any(references.referrers(state, v, deleted=True) for v in versions):
        return
    source = Source("AVRO", first.text)
    name, marked = tx.compute(("connect name", source.key), _root_of, first.text, costly=is_costly(source))
    if name == where.artifact and (marked or unnamed):
        tx.put(replace(placement, default_level="NONE"))
        tx.audit("artifact.nested", subject, after={"default_level": "NONE"})


def _root_of(text: str) -> tuple[str | None, bool]:
    """Its full name, and whether it came from a Kafka Connect schema."""
    from schemary.formats.avro.syntax.document import Document

    root = Document(text).data
    if not isinstance(root, dict):
        return None, False
    return ".".join(str(root[key]) for key in ("namespace", "name") if root.get(key)), "connect.name" in root
