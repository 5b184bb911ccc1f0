"""Cases in which Confluent's serializers would write, with no word of it, a secret in the clear. We refuse."""

from collections.abc import Iterator, Sequence

from schemary.contracts.ciphertext import FIELD_RULE, PAYLOAD_RULE
from schemary.contracts.counterparts import counterparts
from schemary.contracts.fields import ENCRYPTABLE, TaggedField, covers, encryption_rules, tagged_fields
from schemary.formats.shapes import reachable
from schemary.model.contracts import Rule
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.contract import Demand
from schemary.records.rules.selection import is_condition, named, rules_for


def leaks(schema: RecordSchema, message: str | None, demands: Sequence[Demand]) -> Iterator[str]:
    """Each as a sentence without its capital."""
    rule_set = schema.rule_set
    if any(_encrypts(rule, PAYLOAD_RULE) for rule in rules_for(rule_set, "encoding_rules", "WRITE")):
        return
    running = [rule for rule in rules_for(rule_set, "domain_rules", "WRITE") if _encrypts(rule, FIELD_RULE)]
    fields = _Fields(schema, message)
    plain = [one for one in fields.all if not any(covers(rule, one) for rule in running)]
    clear = {one.full_name for one in plain} - {one.full_name for one in set(fields.all).difference(plain)}
    for rule in encryption_rules(rule_set, PAYLOAD_RULE):
        yield f"{named(rule)} is to encrypt the records, but {_why_not(rule, schema)}."
    for rule in encryption_rules(rule_set):
        for one in plain:
            if covers(rule, one):
                yield f"{named(rule)} is to encrypt {one.path}, but {_why_not(rule, schema)}."
            elif _is_meant(rule, one) and fields.inside(one) <= clear:
                yield (
                    f"{one.path} has the tag of {named(rule)}, but serializers would leave it in the clear. "
                    "Put the tag on the string and bytes fields themselves."
                )
    for origin, source, metadata, demanded in demands:
        advice = "Produce with a version that has the rule."
        for rule in encryption_rules(demanded, PAYLOAD_RULE):
            yield f"{named(rule)} in {origin} encrypts the records, and this schema does not. {advice}"
        for rule in encryption_rules(demanded):
            for path, full_name in counterparts(rule, source.parse(), metadata, schema.schema):
                if full_name in clear:
                    yield f"{named(rule)} in {origin} encrypts {path}, and this schema does not. {advice}"


def _encrypts(rule: Rule, type: str) -> bool:
    return rule.type == type and not is_condition(rule)


def _is_meant(rule: Rule, field: TaggedField) -> bool:
    tags = field.tags | field.type_tags if field.value_types & ENCRYPTABLE else field.tags
    return not tags.isdisjoint(rule.tags or ())


def _why_not(rule: Rule, schema: RecordSchema) -> str:
    assert schema.rule_set
    if (place := schema.rule_set.enable_at or "ALL") not in ("ALL", "CLIENT"):
        return f"its enableAt is {place}, and only clients encrypt"
    if is_condition(rule):
        return "it is a CONDITION, which changes nothing"
    if rule.type == PAYLOAD_RULE:
        return "it is not among the encodingRules"
    if rule not in (schema.rule_set.domain_rules or ()):
        return "it is not among the domainRules"
    return "serializers skip it, since a disabled rule with the same tags comes before it"


class _Fields:
    """Those that a record of the message can hold."""

    def __init__(self, schema: RecordSchema, message: str | None) -> None:
        shapes = reachable(schema.schema.shape(message))
        self._members = {member.full_name: member for shape in shapes for member in shape.members}
        self._by_position = schema.format == "JSON"
        every = tagged_fields(schema.schema, schema.metadata)
        self.all = [one for one in every if self._by_position or one.full_name in self._members]

    def inside(self, field: TaggedField) -> set[str]:
        if self._by_position:
            names = {one.full_name for one in self.all}
            return {name for name in names if name.startswith(f"{field.full_name}.")}
        shapes = reachable(self._members[field.full_name].shape)
        return {member.full_name for shape in shapes for member in shape.members if not member.implied}
