"""A field that one version encrypts is no less secret in another, where it may have another name."""

from collections.abc import Collection, Iterator

from schemary.contracts.fields import ENCRYPTABLE, covers
from schemary.contracts.layout import Layout, Place
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax.model import Record, reachable
from schemary.formats.schema import Schema
from schemary.model.contracts import Metadata, Rule


def counterparts(rule: Rule, schema: Schema, metadata: Metadata | None, other: Schema) -> Iterator[tuple[str, str]]:
    """For each field that the rule encrypts in `schema`: its path there, and its full name in `other`."""
    places = Layout(schema, metadata).places
    secret = [one for one in places if covers(rule, one.field) and one.field.value_types & ENCRYPTABLE]
    identified = zip(secret, _identities(schema, secret), strict=True)
    wanted = {identity: place.field.path for place, identities in identified for identity in identities}
    places = Layout(other, None).places
    for place, identities in zip(places, _identities(other, places), strict=True):
        if path := next((wanted[identity] for identity in identities if identity in wanted), None):
            yield path, place.field.full_name
    if other.format == "JSON":
        # A layout lists one use of a subschema that several properties share.
        yield from ((place.field.path, place.field.full_name) for place in secret)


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
