"""A Kafka topic's validation settings, and the strategies that name its subjects.

Settings are stored and sent as Kafka has them: text under keys such as `redpanda.value.schema.id.validation`. Only this
module reads that text. `checked` takes it in, and `part_settings`, `warns_only` and `namespace_of` give its meaning.
"""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from schemary.errors import SchemaryError
from schemary.model.errors import Invalid

Part = Literal["key", "value"]
ApicurioId = Literal["globalId", "contentId"]
ValidationMode = Literal["compat", "redpanda", "none"]
"""The values of the cluster setting `enable_schema_id_validation`. Only `compat` heeds Confluent's keys."""

PARTS: tuple[Part, ...] = get_args(Part)

_NAMESPACE_NAME = re.compile(r"[\w=:.-]{1,255}/[\w=:.-]{1,255}", re.ASCII)
_CONFLUENT_PACKAGE = "io.confluent.kafka.serializers.subject."


class InvalidTopicSetting(Invalid):
    pass


class NoSubject(SchemaryError):
    pass


class SubjectStrategy(NamedTuple):
    """Which subject a topic's keys or values belong to."""

    name: str
    label: str
    template: str

    def uses(self, field: Literal["topic", "part", "record"]) -> bool:
        return f"{{{field}}}" in self.template

    def subject(self, topic: str, part: Part, record: str | None = None) -> str:
        if not record and self.uses("record"):
            raise NoSubject(
                f"{self.name} needs a schema with a name: an Avro record, a Protobuf message or a JSON title"
            )
        return self.template.format(topic=topic, part=part, record=record)


TOPIC_NAME_STRATEGY = SubjectStrategy("TopicNameStrategy", "Topic name", "{topic}-{part}")
STRATEGIES = {
    strategy.name: strategy
    for strategy in (
        TOPIC_NAME_STRATEGY,
        SubjectStrategy("RecordNameStrategy", "Record name", "{record}"),
        SubjectStrategy("TopicRecordNameStrategy", "Topic and record name", "{topic}-{record}"),
    )
}


class IdPrefix(NamedTuple):
    """The schema ID that starts a key or a value."""

    name: str
    apicurio: ApicurioId | None
    widths: tuple[int, ...]
    """In bytes. Confluent's prefix holds an ID or a GUID."""

    @property
    def takes_confluent_id(self) -> bool:
        """Whether four bytes are the ID that Confluent's API knows, which is also Apicurio's content ID."""
        return 4 in self.widths and self.apicurio != "globalId"


_ID_PREFIXES = {
    prefix.name: prefix
    for prefix in (
        IdPrefix("confluent", None, (4, 16)),
        IdPrefix("contentId:4", "contentId", (4,)),
        IdPrefix("contentId:8", "contentId", (8,)),
        IdPrefix("globalId:4", "globalId", (4,)),
        IdPrefix("globalId:8", "globalId", (8,)),
    )
}


class Setting(NamedTuple):
    values: tuple[str, ...]
    """The first is the default. A setting with only that one takes a name."""
    doc: str

    @property
    def default(self) -> str:
        return self.values[0]

    @property
    def is_boolean(self) -> bool:
        return set(self.values) == set(_BOOLEAN)


_BOOLEAN = ("false", "true")
_STRATEGY_CLASSES = tuple(_CONFLUENT_PACKAGE + name for name in STRATEGIES)

# In these keys, `{}` stands for `key` or `value`.
_ID_VALIDATION = "redpanda.{}.schema.id.validation"
_STRATEGY = "redpanda.{}.subject.name.strategy"
_CONFLUENT_VALIDATION = "confluent.{}.schema.validation"
_CONFLUENT_STRATEGY = "confluent.{}.subject.name.strategy"
_PAYLOAD_VALIDATION = "schemary.{}.payload.validation"
RULES_VALIDATION = "schemary.{}.rules.validation"
ID_PREFIX = "schemary.{}.id.prefix"
_ID_HEADERS = "schemary.{}.id.headers"
_ACTION = "schemary.validation.action"
_NAMESPACE = "schemary.namespace"
DEAD_LETTER_TOPIC = "schemary.dead.letter.topic"

_FOR_EACH_PART = {
    _ID_VALIDATION: Setting(_BOOLEAN, "Refuse a {} whose schema ID is not in its subject."),
    _STRATEGY: Setting(tuple(STRATEGIES), "How the subject of a {} is named."),
    _CONFLUENT_VALIDATION: Setting(_BOOLEAN, "Refuse a {} whose schema ID is not in its subject."),
    _CONFLUENT_STRATEGY: Setting(_STRATEGY_CLASSES, "How the subject of a {} is named."),
    _PAYLOAD_VALIDATION: Setting(_BOOLEAN, "Check the ID, and that the {} is a value of that schema."),
    RULES_VALIDATION: Setting(_BOOLEAN, "Check the ID and the payload, and that the {} keeps its schema's rules."),
    ID_PREFIX: Setting(tuple(_ID_PREFIXES), "The kind of ID that starts a {}, and its width in bytes."),
    _ID_HEADERS: Setting(("true", "false"), "Whether consumers take the ID of a {} from a header, if it has one."),
}
SETTINGS = {
    key.format(part): Setting(setting.values, setting.doc.format(part))
    for part in PARTS
    for key, setting in _FOR_EACH_PART.items()
} | {
    _ACTION: Setting(("refuse", "warn"), "Whether a bad batch is refused, or only counted and logged."),
    DEAD_LETTER_TOPIC: Setting(("",), "The topic to which gateways copy each bad record."),
    _NAMESPACE: Setting(("public/default",), "The Pulsar namespace whose validation-enforced policy applies."),
}


class PartSettings(NamedTuple):
    """What a topic's settings say of its keys, or of its values."""

    validate_id: bool
    validate_payload: bool
    validate_rules: bool
    strategy: SubjectStrategy
    id_prefix: IdPrefix
    id_headers: bool


def part_settings(settings: Mapping[str, str], part: Part, mode: ValidationMode = "compat") -> PartSettings:
    """For settings that `checked` has passed. Where a topic has both, Redpanda's key wins over Confluent's."""

    def value_of(key: str, confluent_key: str | None = None) -> str:
        default = _FOR_EACH_PART[key].default
        if confluent_key and mode == "compat":
            default = settings.get(confluent_key.format(part), default)
        return settings.get(key.format(part), default)

    validate_rules = value_of(RULES_VALIDATION) == "true"
    validate_payload = validate_rules or value_of(_PAYLOAD_VALIDATION) == "true"
    return PartSettings(
        validate_id=validate_payload or value_of(_ID_VALIDATION, _CONFLUENT_VALIDATION) == "true",
        validate_payload=validate_payload,
        validate_rules=validate_rules,
        strategy=STRATEGIES[value_of(_STRATEGY, _CONFLUENT_STRATEGY).removeprefix(_CONFLUENT_PACKAGE)],
        id_prefix=_ID_PREFIXES[value_of(ID_PREFIX)],
        id_headers=value_of(_ID_HEADERS) == "true",
    )


def validation_keys_on(settings: Mapping[str, str], part: Part) -> list[str]:
    """The keys that ask for the part to be validated, whatever the cluster's mode."""
    keys = (key.format(part) for key in (_CONFLUENT_VALIDATION, _ID_VALIDATION, _PAYLOAD_VALIDATION, RULES_VALIDATION))
    return [key for key in keys if settings.get(key) == "true"]


def warns_only(settings: Mapping[str, str]) -> bool:
    return settings.get(_ACTION) == "warn"


def namespace_of(settings: Mapping[str, str]) -> str:
    return settings.get(_NAMESPACE, SETTINGS[_NAMESPACE].default)


def is_ours(key: str) -> bool:
    """Whether the key is kept from the broker. A misspelt `schemary.*` key is, so that its error is a helpful one."""
    return key in SETTINGS or key.startswith("schemary.")


def checked(changes: Mapping[str, str | None]) -> dict[str, str | None]:
    """The changes as they are stored. None stands for removing a key."""
    return {key: _checked(key, value) for key, value in changes.items()}


def _checked(key: str, value: str | None) -> str | None:
    if key not in SETTINGS:
        raise InvalidTopicSetting(f"{key[:100]!r} is not a validation setting; they are {', '.join(SETTINGS)}.")
    if value is None:
        return None
    value, allowed = value.strip(), SETTINGS[key].values
    if key == DEAD_LETTER_TOPIC:
        return value or None
    if key == _NAMESPACE:
        if _NAMESPACE_NAME.fullmatch(value):
            return value
        raise InvalidTopicSetting(f"{key} must be TENANT/NAMESPACE, not {value[:100]!r}.")
    for candidate in allowed:
        if candidate.lower() == value.lower():
            return candidate
    raise InvalidTopicSetting(f"{key} must be {', '.join(allowed[:-1])} or {allowed[-1]}, not {value[:100]!r}.")
