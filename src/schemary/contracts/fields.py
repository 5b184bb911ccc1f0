"""Which fields carry which tags, and which rules cover them."""

from typing import NamedTuple

from schemary.contracts.tag_paths import TagPaths
from schemary.formats import effort
from schemary.formats.limits import MAX_NESTING
from schemary.formats.schema import Schema
from schemary.formats.shapes import CHECKS, FieldType, Member, Shape
from schemary.formats.source import Source, mentions
from schemary.model.contracts import Metadata, Rule, RuleSet

JSON_ROOT = "$"
ENCRYPTABLE: frozenset[FieldType] = frozenset({"STRING", "BYTES"})

# Types that share types can have exponentially many paths. Past this, each is listed only once.
_MAX_REPEATED_FIELDS = 10_000


class TaggedField(NamedTuple):
    path: str
    """As `Schema.fields` has it. A field of a Protobuf reference, which has no row there, has its full name."""
    full_name: str
    """What tag paths match: `com.acme.Customer.ssn`, or in JSON Schema `$.customer.ssn`."""
    name: str
    type: FieldType
    tags: frozenset[str]
    """Written on the field, or given by a tag path. These are the ones that rules see."""
    value_types: frozenset[FieldType]
    """Of the values inside its unions, arrays and maps."""
    type_tags: frozenset[str]
    """Written on its type, such as the target of a `$ref`. They say what the data is, but no rule sees them."""
    reached: bool
    """False under a keyword that Confluent's serializers pass over, such as `additionalProperties`."""


def tagged_fields(schema: Schema, metadata: Metadata | None) -> list[TaggedField]:
    """Every field, tagged or not, in document order. A path recurs if branches of a JSON union declare it unalike."""
    listing = _Listing(TagPaths(metadata.tags if metadata else None))
    for root in schema.shapes():
        listing.add(root, "", JSON_ROOT, 0, reached=True)
    return list(listing.fields)


def field_of(member: Member, path: str, scope: str, paths: TagPaths, *, reached: bool = True) -> TaggedField:
    """`path` and `scope` are the path and the full name of what holds the member."""
    effort.check()
    path = member.path or (f"{path}.{member.name}" if path else member.name)
    full_name = member.full_name or f"{scope}.{member.name}"
    tags = frozenset((*member.tags, *(paths.tags_of(full_name) if paths else ())))
    value_types, type_tags = _inside(member.shape)
    return TaggedField(path, full_name, member.name, _declared(member), tags, value_types, type_tags - tags, reached)


def may_have_inline_rules(source: Source) -> bool:
    """Told from the text alone, so that most schemas need not be looked through."""
    text = source.text
    # A text as it was sent can hide the words: in a descriptor, whose base64 has no semicolon, or by escapes.
    if source.format == "PROTOBUF":
        return ";" not in text or (mentions(source, "_meta") and mentions(source, "rules"))
    return mentions(source, CHECKS) or ("\\" in text and "\\u00" in text)


def enabled_rules(rule_set: RuleSet | None) -> list[Rule]:
    """The domain and encoding rules that are not switched off, in the order in which they run on writing."""
    if rule_set is None or rule_set.enable_at == "NONE":
        return []
    return [rule for rule in (*(rule_set.domain_rules or ()), *(rule_set.encoding_rules or ())) if not rule.disabled]


def covers(rule: Rule, field: TaggedField) -> bool:
    """Whether it is a field rule that is run on the field's values. One without tags is run on every field."""
    if rule.type not in ("ENCRYPT", "CEL_FIELD") or not field.reached or field.value_types <= {"RECORD", "MAP"}:
        return False
    return not rule.tags or not field.tags.isdisjoint(rule.tags)


def encryption_rules(rule_set: RuleSet | None, type: str = "ENCRYPT") -> list[Rule]:
    """The enabled rules that encrypt on writing. The other type is ENCRYPT_PAYLOAD."""
    return [rule for rule in enabled_rules(rule_set) if rule.type == type and rule.mode != "READ"]


def encrypted_by(field: TaggedField, rule_set: RuleSet | None) -> Rule | None:
    """The ENCRYPT rule that keeps the field's values secret. Only strings and bytes can be encrypted."""
    if field.value_types.isdisjoint(ENCRYPTABLE) or not field.value_types.isdisjoint(("RECORD", "MAP")):
        return None
    return next((rule for rule in encryption_rules(rule_set) if covers(rule, field)), None)


def _inside(top: Shape) -> tuple[frozenset[FieldType], frozenset[str]]:
    """Of the shape and its parts, short of any record's members: the types of value that rules get to, and all tags."""
    found = [(top, True)]
    seen = set(found)
    types: list[FieldType] = []
    tags: list[str] = []
    for shape, reached in found:
        tags += shape.tags
        if shape.parts:
            effort.check()
            for _, part in shape.parts:
                if (entry := (part, reached and part.reached)) not in seen:
                    seen.add(entry)
                    found.append(entry)
        elif reached and not shape.is_union:
            types.append(shape.type)
    return frozenset(types), frozenset(tags)


def _declared(member: Member) -> FieldType:
    shape = member.shape
    if member.path and shape.type == "ARRAY":
        # Confluent gives a repeated Protobuf field the type of its elements.
        return shape.parts[0][1].type
    for _ in range(MAX_NESTING):
        if shape.branches or not shape.is_union:
            break
        if len(parts := [part for _, part in shape.parts if part.reached]) > 1:
            break
        shape = parts[0] if parts else Shape("NULL")
    return shape.type


class _Listing:
    def __init__(self, paths: TagPaths) -> None:
        self.fields: dict[TaggedField, None] = {}
        self._paths = paths
        self._open: set[Shape] = set()
        self._listed: set[Shape] = set()
        self._repeats = 0

    def add(self, shape: Shape, path: str, scope: str, nesting: int, *, reached: bool) -> None:
        effort.check()
        if shape in self._open or nesting > 4 * MAX_NESTING:
            return
        if shape in self._listed:
            self._repeats += len(shape.members) or 1
            if self._repeats > _MAX_REPEATED_FIELDS or (shape.members and shape.members[0].path):
                return
        self._listed.add(shape)
        self._open.add(shape)
        reached = reached and shape.reached
        for member in shape.members:
            field = field_of(member, path, scope, self._paths, reached=reached)
            if not member.implied:
                self.fields[field] = None
            if member.shape.members or member.shape.parts:
                self.add(member.shape, field.path, field.full_name, nesting + 1, reached=reached)
        for marker, part in shape.parts:
            if part.members or part.parts:
                self.add(part, path + marker, scope, nesting + 1, reached=reached)
        self._open.remove(shape)
