"""A field that a subject's latest version encrypts is no less secret when it is written with an older one."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from schemary.contracts.ciphertext import PAYLOAD_RULE
from schemary.contracts.enforcement.contract import Contract, Step, Version
from schemary.contracts.enforcement.layout import Layout, Place
from schemary.contracts.fields import ENCRYPTABLE, covers
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax.model import Record, reachable
from schemary.formats.schema import Schema
from schemary.model.contracts import Metadata

CARRIED_TAG = "\0"
"""Begins the tags that are made up here. No rule's expression gets to see them."""


def carried_back(contract: Contract) -> tuple[list[Step], dict[str, list[str]]]:
    """The latest versions' encryption rules, and tags that make each cover the same fields in the older one."""
    steps: list[Step] = []
    tags: dict[str, list[str]] = {}
    for latest in filter(None, (subject.latest for subject in contract.subjects)):
        if _is_same(latest, contract.version):
            continue
        metadata = contract.metadata(latest)
        for step in contract.steps(latest):
            if not step.encrypts or step.idle_because:
                continue
            tag = f"{CARRIED_TAG}{len(steps)}"
            params = {**(metadata.properties or {}), **(step.rule.params or {})}
            steps.append(step._replace(rule=replace(step.rule, tags=[tag], params=params), own=False))
            if step.rule.type != PAYLOAD_RULE:
                for full_name in _counterparts(step, latest.source.parse(), metadata, contract.version.source.parse()):
                    tags.setdefault(full_name, []).append(tag)
    return steps, tags


def _is_same(one: Version, other: Version) -> bool:
    return one.source.key == other.source.key and one[1:] == other[1:]


def _counterparts(step: Step, latest: Schema, metadata: Metadata, older: Schema) -> Iterator[str]:
    places = Layout(latest, metadata).places
    secret = [one for one in places if covers(step.rule, one.field) and one.field.value_types & ENCRYPTABLE]
    wanted = {identity for identities in _identities(latest, secret) for identity in identities}
    places = Layout(older, None).places
    for place, identities in zip(places, _identities(older, places), strict=True):
        if not wanted.isdisjoint(identities):
            yield place.field.full_name
    if older.format == "JSON":
        # A layout lists one use of a subschema that several properties share.
        yield from (place.field.full_name for place in secret)


def _identities(schema: Schema, places: Collection[Place]) -> Iterator[list[object]]:
    """For each field, what a reader takes it for: its name, its place, an Avro alias or a Protobuf number."""
    numbers = {row.path: row.number for row in schema.fields()} if schema.numbered else {}
    records = reachable(schema.root) if isinstance(schema, AvroSchema) else ()
    aliases = {
        f"{record.name}.{name}": field.aliases
        for record in records
        if isinstance(record, Record)
        for name, field in record.fields.items()
    }
    for field, holder, _ in places:
        owner = field.full_name.removesuffix(field.name)
        if (number := numbers.get(field.path)) is not None:
            yield [(owner, number)]
        else:
            names = field.name, *aliases.get(field.full_name, ())
            scopes = (owner,) if schema.numbered else (owner, holder.path)
            yield [(scope, name) for scope in scopes for name in names]
