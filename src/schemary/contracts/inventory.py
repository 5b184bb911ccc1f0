"""A schema's fields as a search needs them: small enough to keep for every subject."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from schemary.contracts.fields import encrypted_by, encryption_rules, tagged_fields
from schemary.formats import effort
from schemary.formats.errors import FormatError
from schemary.formats.schema import Schema
from schemary.formats.source import Source
from schemary.model.contracts import Metadata, RuleSet


class Item(Struct, array_like=True, frozen=True, gc=False):
    path: str
    name: str
    type: str
    tags: tuple[str, ...] = ()
    encrypted_by: str | None = None


class Inventory(NamedTuple):
    """The items are kept encoded, which takes far less memory."""

    tagged: bytes = b"\x90"
    untagged: bytes = b"\x90"
    problem: str = ""
    """Why the fields are not known."""

    def items(self, *, untagged: bool) -> list[Item]:
        return _decode(self.tagged) + _decode(self.untagged) if untagged else _decode(self.tagged)


_decode = msgspec.msgpack.Decoder(list[Item]).decode

Contract = tuple[Source, Metadata | None, RuleSet | None]


def inventories(contracts: Sequence[Contract]) -> list[Inventory]:
    return [_inventory(*contract) for contract in contracts]


def _inventory(source: Source, metadata: Metadata | None, rule_set: RuleSet | None) -> Inventory:
    try:
        items = _items(source.parse_once(), metadata, rule_set)
        tagged, untagged = [item for item in items if item.tags], [item for item in items if not item.tags]
        return Inventory(msgspec.msgpack.encode(tagged), msgspec.msgpack.encode(untagged))
    except (FormatError, UnicodeEncodeError) as error:
        return unreadable(error)


def unreadable(error: Exception) -> Inventory:
    return Inventory(problem=f"its schema cannot be read: {error}")


def _items(schema: Schema, metadata: Metadata | None, rule_set: RuleSet | None) -> list[Item]:
    payload = next(iter(encryption_rules(rule_set, "ENCRYPT_PAYLOAD")), None)
    items = []
    for field in effort.checked(tagged_fields(schema, metadata)):
        rule = (encrypted_by(field, rule_set) or payload) if rule_set else None
        tags = tuple(sorted(field.tags | field.type_tags)) if field.tags or field.type_tags else ()
        items.append(Item(field.path, field.name, field.type, tags, rule.name if rule else None))
    # A tag on the outermost record is on no field, and would otherwise never be found.
    known = {tag for item in items for tag in item.tags}
    for entity, path, written in schema.tags():
        if entity == "sr_record" and not known.issuperset(written):
            name = path.rpartition(".")[2]
            items.append(Item(path, name, "RECORD", tuple(sorted(written)), payload.name if payload else None))
    return list(dict.fromkeys(items))
