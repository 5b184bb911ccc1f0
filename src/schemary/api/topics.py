"""Messages about a Kafka topic's validation settings, and about what gateways have seen on it."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

from schemary.kafka.settings import TOPIC_NAME
from schemary.model.enforcement import RuleStatus
from schemary.model.names import DEFAULT_CONTEXT
from schemary.model.topics import DEAD_LETTER_TOPIC, InvalidTopicSetting, Part, ValidationMode, checked


def check_topic_name(topic: str) -> str:
    if not TOPIC_NAME.fullmatch(topic):
        raise InvalidTopicSetting(
            f"{topic[:260]!r} is not a topic's name, which has up to 249 letters, digits, dots, dashes and underscores."
        )
    return topic


def checked_settings(topic: str, changes: Mapping[str, str | None]) -> dict[str, str | None]:
    """One topic's changes as they are stored. None stands for removing a key."""
    settings = checked(changes)
    if (target := settings.get(DEAD_LETTER_TOPIC)) and check_topic_name(target) == topic:
        raise InvalidTopicSetting(f"{topic} cannot be its own dead-letter topic.")
    return settings


class TopicSettings(Struct):
    topic: str
    settings: dict[str, str]
    """Only the keys that are set."""


class SettingsChange(Struct, omit_defaults=True, forbid_unknown_fields=True):
    settings: dict[str, str | None]
    """Null removes a key."""
    replace: bool = False
    """Whether the keys left out are removed too."""


class SchemaRules(Struct):
    """The rules and constraints of one schema of a topic, and whether gateways enforce each."""

    part: Part
    subject: str
    version: int
    id: int
    rules: list[RuleStatus]


class Sighting(Struct, rename="camel", omit_defaults=True):
    """A gateway let records with this ID onto this topic. Times are in epoch ms; the last lags by an hour."""

    topic: str
    id: int
    first_seen: int
    last_seen: int
    context: str = DEFAULT_CONTEXT


class SightingReport(Struct, omit_defaults=True):
    seen: Annotated[list[tuple[str, int]], Meta(max_length=1000)]
    """Topics and schema IDs."""
    context: str = DEFAULT_CONTEXT
    """The one in which the gateway validates."""


def erasure_bucket(guid: str) -> str:
    """One of 256, so that a permanent delete makes a gateway look up few of the schemas that it knows."""
    return guid[:2]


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
    epoch: str = ""
    """Changes when the registry may have lost writes, so that what it said before no longer counts."""
    erasures: dict[str, int] = {}
    """How many versions were ever permanently deleted, by the first two digits of their schemas' GUIDs."""
    rules: str = ""
    """Changes when the rules in force for a registered schema may have changed."""
