"""A Kafka topic's validation settings, and what gateways have seen on it."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from schemary.errors import SchemaryError
from schemary.kafka.settings import TOPIC_NAME

ValidationMode = Literal["none", "redpanda", "compat"]
"""The values of the cluster setting `enable_schema_id_validation`."""

NAMESPACE = "schemary.namespace"
ACTION = "schemary.validation.action"

_NAMESPACE_NAME = re.compile(r"[\w=:.-]{1,255}/[\w=:.-]{1,255}", re.ASCII)
_BOOLEAN = ("false", "true")
_STRATEGIES = ("TopicNameStrategy", "RecordNameStrategy", "TopicRecordNameStrategy")
_STRATEGY_CLASSES = tuple(f"io.confluent.kafka.serializers.subject.{name}" for name in _STRATEGIES)
_PREFIXES = ("confluent", "contentId:4", "contentId:8", "globalId:4", "globalId:8")


class InvalidTopicSetting(SchemaryError):
    pass


class Setting(NamedTuple):
    values: tuple[str, ...]
    """The first is the default. Only the namespace may have a value that is not listed."""
    doc: str

    @property
    def default(self) -> str:
        return self.values[0]


_FOR_EACH_PART = {
    "redpanda.{}.schema.id.validation": Setting(_BOOLEAN, "Refuse a {} whose schema ID is not in its subject."),
    "redpanda.{}.subject.name.strategy": Setting(_STRATEGIES, "How the subject of a {} is named."),
    "confluent.{}.schema.validation": Setting(_BOOLEAN, "Refuse a {} whose schema ID is not in its subject."),
    "confluent.{}.subject.name.strategy": Setting(_STRATEGY_CLASSES, "How the subject of a {} is named."),
    "schemary.{}.payload.validation": Setting(_BOOLEAN, "Check the ID, and that the {} is a value of that schema."),
    "schemary.{}.id.prefix": Setting(_PREFIXES, "The kind of ID that starts a {}, and its width in bytes."),
}
SETTINGS = {
    key.format(part): Setting(setting.values, setting.doc.format(part))
    for part in ("key", "value")
    for key, setting in _FOR_EACH_PART.items()
} | {
    ACTION: Setting(("refuse", "warn"), "Whether a bad batch is refused, or only counted and logged."),
    NAMESPACE: Setting(("public/default",), "The Pulsar namespace whose validation-enforced policy applies."),
}


def is_ours(key: str) -> bool:
    """Whether the key is kept from the broker. A misspelt `schemary.*` key is, so that its error is a helpful one."""
    return key in SETTINGS or key.startswith("schemary.")


def check_topic_name(topic: str) -> str:
    if not TOPIC_NAME.fullmatch(topic):
        raise InvalidTopicSetting(
            f"{topic[:260]!r} is not a topic's name, which has up to 249 letters, digits, dots, dashes and underscores."
        )
    return topic


def checked(changes: Mapping[str, str | None]) -> dict[str, str | None]:
    """The changes as they are stored. None stands for removing a key."""
    return {key: _checked(key, value) for key, value in changes.items()}


def _checked(key: str, value: str | None) -> str | None:
    if key not in SETTINGS:
        raise InvalidTopicSetting(f"{key[:100]!r} is not a validation setting; they are {', '.join(SETTINGS)}.")
    if value is None:
        return None
    value, allowed = value.strip(), SETTINGS[key].values
    if key == NAMESPACE:
        if _NAMESPACE_NAME.fullmatch(value):
            return value
        raise InvalidTopicSetting(f"{key} must be TENANT/NAMESPACE, not {value[:100]!r}.")
    for candidate in allowed:
        if candidate.lower() == value.lower():
            return candidate
    raise InvalidTopicSetting(f"{key} must be {', '.join(allowed[:-1])} or {allowed[-1]}, not {value[:100]!r}.")


class TopicSettings(Struct):
    topic: str
    settings: dict[str, str]
    """Only the keys that are set."""


class SettingsChange(Struct, omit_defaults=True, forbid_unknown_fields=True):
    settings: dict[str, str | None]
    """Null removes a key."""
    replace: bool = False
    """Whether the keys left out are removed too."""


class Sighting(Struct, rename="camel"):
    """A gateway let records with this ID onto this topic. Times are in epoch ms; the last lags by an hour."""

    topic: str
    id: int
    first_seen: int
    last_seen: int


class SightingReport(Struct):
    seen: Annotated[list[tuple[str, int]], Meta(max_length=1000)]
    """Topics and schema IDs."""


class GatewayView(Struct, rename="camel", omit_defaults=True):
    """All that a gateway needs to know which topics to validate."""

    mode: ValidationMode
    topics: dict[str, dict[str, str]] = {}
    enforced: dict[str, list[str]] = {}
    """The topics under Pulsar's validation-enforced policy, each with the subjects that hold its schemas."""


class GatewayUpdate(Struct, rename="camel", omit_defaults=True):
    revision: str
    max_id: int | None = None
    """No schema of the default context has a higher ID."""
    view: GatewayView | None = None
    """Left out if the caller already has this revision."""
