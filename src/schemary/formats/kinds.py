"""Every kind of finding, with what it means. Severities are checked against this, and the manual lists it."""

from functools import cache
from itertools import product

from schemary.formats.lint.rules import LINT, RULES
from schemary.formats.table import RECORD_FORMATS

FIXED = {
    "SCHEMA_TYPE_CHANGED": "The two versions are in different formats",
    "UNDECIDED": "The comparison ran out of time or memory",
    "NOT_ADMITTED": "Registering would be refused whatever the level",
    "NEEDED_FIELD_REMOVED": "A declared consumer reads a field that the version drops",
    "ALWAYS_INCOMPATIBLE": "Pulsar's strategy of that name allows no second schema",
    "RESERVED_FIELD_REMOVED": "With `validateFields`, a name left `confluent:reserved`",
    "FIELD_CONFLICTS_WITH_RESERVED_FIELD": "With `validateFields`, a field has a name in `confluent:reserved`",
    "RULE_INVALID": "A data contract's rule does not parse, or is sure to fail on the schema's records",
    "RULE_FIELD_REMOVED": "A field that a rule uses is dropped, or has a type that the rule cannot take",
    "ENCRYPTION_TAG_REMOVED": "A field that a rule encrypts would no longer be encrypted",
    "MIGRATION_RULE_FAILS": "A migration rule fails on a sample, or its result does not fit the other version",
}
"""Always errors: each means that nothing was compared, or that another setting refuses."""

FIXED_WARNINGS = {"ENCRYPTION_RULE_REMOVED": "A rule set replaces the one before it, and lacks a rule that encrypts"}

Rows = dict[str, str]
"""For each meaning, its kinds, with spaces between them. `A_{B,C}` stands for `A_B A_C`."""

KINDS: dict[str, Rows] = {
    "AVRO": {
        "Avro allows it, but it breaks Pulsar's `JSON` or `PROTOBUF` messages": "PULSAR_MESSAGE_MISREAD",
        "The reader has a field that records lack, with no default": "READER_FIELD_MISSING_DEFAULT_VALUE",
        "The reader's type cannot read the writer's": "TYPE_MISMATCH MISSING_UNION_BRANCH FIXED_SIZE_MISMATCH",
        "A named type has another name": "NAME_MISMATCH NAMESPACE_CHANGED",
        "The reader lacks an enum's symbol, and fails or takes its default": "MISSING_ENUM_SYMBOLS "
        "ENUM_SYMBOLS_DEFAULTED",
        "A field's aliases match several fields, or it seems renamed without one": "AMBIGUOUS_FIELD_ALIAS "
        "FIELD_RENAMED_WITHOUT_ALIAS",
        "Avro's libraries disagree on what an alias or a union resolves to": "AMBIGUOUS_UNION_BRANCH "
        "FIELD_ALIAS_{CONFLICT,IGNORED} TYPE_ALIAS_CONFLICT UNION_READ_AS_LOGICAL_TYPE",
        "A reader cannot use a field's default": "UNUSABLE_DEFAULT",
        "A promotion can alter a value": "PRECISION_LOST BYTES_READ_AS_STRING",
        "A stored value changes its meaning": "DECIMAL_{SCALE_CHANGED,PRECISION_NARROWED} "
        "TIME_UNIT_CHANGED LOGICAL_TYPE_{ADDED,CHANGED,MISMATCH} INTEGER_NARROWED",
    },
    "PROTOBUF": {
        "The reader cannot find a record's message": "PACKAGE_CHANGED MESSAGE_{ADDED,REMOVED,MOVED}",
        "A field has another type": "FIELD_{KIND,SCALAR_KIND,NAMED_TYPE}_CHANGED FIELD_TYPE_NARROWED",
        "A list is read as one value, or the reverse": "FIELD_NUMERIC_LABEL_CHANGED FIELD_NO_LONGER_REPEATED",
        "A field is required on one side only": "REQUIRED_FIELD_{ADDED,REMOVED} FIELD_MADE_REQUIRED",
        "A oneof has other members": "ONEOF_FIELD_{ADDED,REMOVED} MULTIPLE_FIELDS_MOVED_TO_ONEOF "
        "FIELD_MOVED_TO_EXISTING_ONEOF",
        "A field that is left out means something else": "FIELD_{DEFAULT,PRESENCE}_CHANGED",
        "Only one side checks that a string is UTF-8": "{UTF8_VALIDATION,STRING_VERIFICATION}_CHANGED",
        "A number stands for another field": "FIELD_NUMBER_{CHANGED,REUSED} RESERVED_NUMBER_USED",
        "The reader lacks an enum's constant": "{,CLOSED_}ENUM_CONST_{ADDED,REMOVED} ENUM_OPENNESS_CHANGED",
        "A number stands for another constant": "ENUM_CONST_NUMBER_{CHANGED,REUSED} ENUM_REPLACED",
    },
    "JSON": {
        "The reader takes fewer types": "TYPE_{CHANGED,NARROWED}",
        "The reader takes fewer values of `enum` or `const`": "ENUM_ARRAY_{CHANGED,NARROWED}",
        "A number has tighter bounds": "{,EXCLUSIVE_}MAXIMUM_{ADDED,DECREASED} {,EXCLUSIVE_}MINIMUM_{ADDED,INCREASED} "
        "MULTIPLE_OF_{ADDED,CHANGED,EXPANDED}",
        "A size has tighter bounds": "MAX_{LENGTH,ITEMS,PROPERTIES,CONTAINS}_{ADDED,DECREASED} "
        "MIN_{LENGTH,ITEMS,PROPERTIES,CONTAINS}_{ADDED,INCREASED}",
        "A string has another `pattern` or `format`": "{PATTERN,FORMAT}_{ADDED,CHANGED}",
        "The reader requires a property that records can lack": "REQUIRED_ATTRIBUTE{,_WITH_DEFAULT}_ADDED "
        "REQUIRED_PROPERTY{,_WITH_DEFAULT}_ADDED_TO_{OPEN,UNOPEN}_CONTENT_MODEL",
        "The reader constrains a property that was free": "{,OPTIONAL_}PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL "
        "PROPERTY_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL PATTERN_PROPERTY_ADDED",
        "The reader no longer allows a property": "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL "
        "PROPERTY_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL PATTERN_PROPERTY_REMOVED",
        "The reader allows fewer undeclared properties or items": "PROPERTY_NAMES_NARROWED "
        "{ADDITIONAL,UNEVALUATED}_{PROPERTIES,ITEMS}_{NARROWED,REMOVED}",
        "A property now depends on others": "DEPENDENCY_ARRAY_{ADDED,CHANGED,EXTENDED} DEPENDENCY_SCHEMA_ADDED",
        "A tuple has other items": "ITEM_{ADDED_TO_OPEN,REMOVED_FROM_CLOSED}_CONTENT_MODEL "
        "ITEM_{ADDED,REMOVED}_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL",
        "An array's items have a new constraint": "SCHEMA_ADDED UNIQUE_ITEMS_ADDED CONTAINS_{ADDED,NARROWED}",
        "`anyOf` or `oneOf` takes fewer values": "SUM_TYPE_NARROWED COMBINED_TYPE{,_SUBSCHEMAS}_CHANGED",
        "`not` or `if` refuses more": "NOT_TYPE_EXTENDED CONDITION_ADDED",
        "The change cannot be shown to be safe": "REFERENCE_CHANGED COMPARISON_UNDECIDED",
    },
    "OPENAPI": {
        "Part of the API is on one side only": "{OPERATION,WEBHOOK,CALLBACK,SERVER}_{ADDED,REMOVED} "
        "{SCHEMA,MEDIA_TYPE,RESPONSE,LINK}_{ADDED,REMOVED}",
        "A value is sent or understood in another way": "{REQUEST_BODY,FORM_ENCODING,XML_NAME,DEFAULT,LINK}_CHANGED",
        "A request has other parts": "{,REQUIRED_}{PARAMETER,REQUEST_BODY}_{ADDED,REMOVED} PARAMETER_STYLE_CHANGED",
        "A response has other parts": "REQUIRED_RESPONSE_HEADER_{ADDED,REMOVED} OPTIONAL_PROPERTY_REMOVED",
        "An operation needs other credentials": "SECURITY_{CHANGED,LOOSENED,TIGHTENED} OAUTH_ENDPOINT_{ADDED,REMOVED}",
        "A schema changed, and cannot be compared": "SCHEMA_UNDECIDED",
    },
    "ASYNCAPI": {
        "Part of the API is on one side only": "CHANNEL_REMOVED {MESSAGE,OPERATION,SERVER}_{ADDED,REMOVED}",
        "Messages travel in another way": "{BINDINGS,CHANNEL_PARAMETER,CORRELATION_ID,REPLY_ADDRESS,SECURITY}_CHANGED",
        "A payload has another encoding, or cannot be compared": "ENCODING_CHANGED PAYLOAD_UNDECIDED",
    },
    "GRAPHQL": {
        "Part of the schema is on one side only": "{TYPE,FIELD,ENUM_VALUE,UNION_MEMBER,INTERFACE}_{ADDED,REMOVED}",
        "A directive can be used in other places": "{DIRECTIVE,LOCATION,REPEATABLE}_{ADDED,REMOVED}",
        "An input has other parts": "{,REQUIRED_}{ARGUMENT,INPUT_FIELD}_{ADDED,REMOVED} DEFAULT_CHANGED",
        "Something has another type": "{FIELD,ARGUMENT,INPUT_FIELD,ROOT}_TYPE_CHANGED TYPE_KIND_CHANGED "
        "SCALAR_SPECIFICATION_CHANGED",
    },
    "XSD": {
        "A declaration is on one side only": "{,REQUIRED_}{ELEMENT,ATTRIBUTE}_{ADDED,REMOVED} "
        "{ROOT_ELEMENT,TYPE}_{ADDED,REMOVED}",
        "Children can come in another order or number": "{OCCURRENCES,CONTENT_MODEL}_{NARROWED,WIDENED} "
        "CONTENT_MODEL_UNDECIDED",
        "Other values are allowed": "VALUES_{NARROWED,WIDENED} IDENTITY_CONSTRAINT_{ADDED,REMOVED} KEY_FIELD_CHANGED",
        "Other types or elements can stand in": "ABSTRACT_{ADDED,REMOVED} DERIVED_TYPE_{ALLOWED,BLOCKED} FINAL_ADDED "
        "WILDCARD_{NARROWED,WIDENED}",
        "An element allows more on one side": "{NILLABLE,DEFAULT,MIXED_CONTENT,ANY_ATTRIBUTE}_{ADDED,REMOVED}",
    },
}


def spelled_out(kinds: str) -> list[str]:
    """The kinds that one row stands for."""
    result = []
    for pattern in kinds.split():
        choices = [part.split(",") for part in pattern.replace("}", "{").split("{")]
        result += ["".join(parts) for parts in product(*choices)]
    return result


@cache
def kinds_of(format: str | None = None) -> frozenset[str]:
    """The other formats hold schemas of these three, so their findings can be of any kind."""
    tables = [KINDS[format]] if format in RECORD_FORMATS else KINDS.values()
    return frozenset(kind for rows in tables for kinds in rows.values() for kind in spelled_out(kinds))


def settable_kinds() -> frozenset[str]:
    """All that can be given a severity: what comparing finds, and the lint rules."""
    return kinds_of() | {LINT, *RULES}
