"""Fields that a version would silently stop encrypting."""

from collections import defaultdict
from collections.abc import Iterator

from schemary.contracts.admission.versions import Contracted
from schemary.contracts.fields import ENCRYPTABLE, TaggedField, encrypted_by, encryption_rules, tagged_fields
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax.model import Record
from schemary.formats.findings import Finding
from schemary.formats.schema import Schema
from schemary.model import refusals

_ON_PURPOSE = "To stop encrypting it on purpose, change the rule as well, or register with force=true."


def unencrypted_fields(new: Contracted, latest: Contracted) -> Iterator[Finding]:
    """Taking a rule away, or a tag off it, is deliberate. This is for a field that slips from under a rule."""
    if not (encryption_rules(latest.rule_set) and encryption_rules(new.rule_set)):
        return
    change = _Change(new, latest)
    for old in change.secret:
        rule = encrypted_by(old, new.rule_set)
        assert rule
        heirs = change.heirs(old)
        exposed = next((field for field in heirs or change.suspects(old) if change.is_exposed(field)), None)
        if exposed is None:
            continue
        tags = ", ".join(sorted(old.tags.intersection(rule.tags or ())))
        message = f"Rule '{rule.name}' encrypts the field '{old.path}', and would no longer encrypt it"
        if exposed.path != old.path:
            message += f" {'as' if heirs else 'if it has become'} '{exposed.path}'"
        fix = f"Give '{exposed.path}' the tag {tags}, inline or by the metadata path '{exposed.full_name}'."
        if exposed.value_types.isdisjoint(ENCRYPTABLE) or not tags or not exposed.tags.isdisjoint(rule.tags or ()):
            fix = "Keep its type and its place: only strings and bytes that serializers reach are encrypted."
        if not heirs:
            fix += " If the two are unrelated, drop one and add the other in separate versions."
        yield refusals.of_rule(refusals.ENCRYPTION_TAG_REMOVED, exposed.path, f"{message}.", f"{fix} {_ON_PURPOSE}")


class _Change:
    def __init__(self, new: Contracted, latest: Contracted) -> None:
        self._rule_set = new.rule_set
        schema, earlier = new.source.parse(), latest.source.parse()
        before, after = tagged_fields(earlier, latest.metadata), tagged_fields(schema, new.metadata)
        self.secret = [each for each in before if encrypted_by(each, latest.rule_set) and not self.is_exposed(each)]
        # In a JSON Schema's union, one path can be encrypted in one branch and not in another.
        self._exposed_before = {each.path for each in before if not encrypted_by(each, latest.rule_set)}
        self._by_path: dict[str, list[TaggedField]] = defaultdict(list)
        for field in after:
            self._by_path[field.path].append(field)
        old_paths = {field.path for field in before}
        added = [field for field in after if field.path not in old_paths]
        self._old_numbers, numbers = _numbers(earlier), _numbers(schema)
        self._added_by_clue: dict[str, list[TaggedField]] = defaultdict(list)
        self._added_by_parent: dict[str, list[TaggedField]] = defaultdict(list)
        for field in added:
            for clue in (field.name, numbers.get(field.path), *_aliases(schema, field)):
                self._added_by_clue[clue or ""].append(field)
            if not field.value_types.isdisjoint(ENCRYPTABLE):
                self._added_by_parent[_parent(field)].append(field)
        self._lost_by_parent: dict[str, int] = defaultdict(int)
        for field in self.secret:
            self._lost_by_parent[_parent(field)] += field.path not in self._by_path

    def is_exposed(self, field: TaggedField) -> bool:
        return not encrypted_by(field, self._rule_set)

    def heirs(self, old: TaggedField) -> list[TaggedField]:
        """What it has become: the field at its path, or else a new one with its number, its name, or that alias."""
        if same := self._by_path.get(old.path):
            still_secret = [field for field in same if not self.is_exposed(field)]
            return (old.path in self._exposed_before and still_secret) or same
        number = self._old_numbers.get(old.path)
        return (self._added_by_clue.get(number) if number else None) or self._added_by_clue.get(old.name, [])

    def suspects(self, old: TaggedField) -> list[TaggedField]:
        """The new fields beside it, unless as many are encrypted as have gone."""
        added = self._added_by_parent.get(_parent(old), [])
        encrypted = sum(not self.is_exposed(field) for field in added)
        return added if encrypted < self._lost_by_parent[_parent(old)] else []


def _parent(field: TaggedField) -> str:
    return field.path.removesuffix(field.name)


def _numbers(schema: Schema) -> dict[str, str]:
    """By path, a Protobuf field's message and number."""
    rows = schema.fields() if schema.numbered else ()
    return {row.path: f"{row.path.rpartition('.')[0]} {row.number}" for row in rows if row.number}


def _aliases(schema: Schema, field: TaggedField) -> list[str]:
    record = schema.named(field.full_name.removesuffix(f".{field.name}")) if isinstance(schema, AvroSchema) else None
    return list(record.fields[field.name].aliases) if isinstance(record, Record) else []
