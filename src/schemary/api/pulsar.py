"""The names and bodies of Pulsar's admin API."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

from schemary.errors import SchemaryError
from schemary.formats.findings import Finding

BASE = "/admin/v2"
DOMAINS = ("persistent", "non-persistent")
UNDEFINED = "UNDEFINED"

LEGACY_NAMES = {
    "ALWAYS_COMPATIBLE": "AlwaysCompatible",
    "ALWAYS_INCOMPATIBLE": "AutoUpdateDisabled",
    "BACKWARD": "Backward",
    "BACKWARD_TRANSITIVE": "BackwardTransitive",
    "FORWARD": "Forward",
    "FORWARD_TRANSITIVE": "ForwardTransitive",
    "FULL": "Full",
    "FULL_TRANSITIVE": "FullTransitive",
}
"""The eight strategies, each with its name in a namespace's older setting."""

_SPELLINGS = {name.upper(): strategy for strategy, legacy in LEGACY_NAMES.items() for name in (strategy, legacy)}
_PART = re.compile(r"[-=:.\w]+", re.ASCII)
_PARTITION = re.compile(r"-partition-[0-9]+\Z")


class InvalidName(SchemaryError):
    pass


class InvalidPolicy(SchemaryError):
    pass


class TopicName(NamedTuple):
    tenant: str
    namespace: str
    topic: str

    def __str__(self) -> str:
        return "/".join(self)


def checked_namespace(*parts: str) -> tuple[str, str]:
    if len(parts) != 2 or not all(map(_PART.fullmatch, parts)):
        raise InvalidName(
            f"{'/'.join(parts)[:300]!r} is not a namespace. Write TENANT/NAMESPACE, in letters, digits and -=:._"
        )
    return parts[0], parts[1]


def unpartitioned(topic: str) -> str:
    """All partitions share one history."""
    if not (base := _PARTITION.sub("", topic)):
        raise InvalidName("A topic's name cannot be empty.")
    return base


def parse_topic(text: str) -> TopicName:
    """`TOPIC`, `TENANT/NAMESPACE/TOPIC`, or that after `persistent://` or `non-persistent://`."""
    domain, qualified, rest = text.partition("://")
    parts = rest.split("/", 2) if qualified else text.split("/") if "/" in text else ["public", "default", text]
    if len(parts) != 3 or (qualified and domain not in DOMAINS):
        raise InvalidName(f"{text!r} is not a topic. Write TOPIC or [persistent://]TENANT/NAMESPACE/TOPIC.")
    return TopicName(*checked_namespace(*parts[:2]), unpartitioned(parts[2]))


def parse_strategy(text: str) -> str | None:
    """By either of its names, in any case. None is UNDEFINED."""
    if text.upper() != UNDEFINED and text.upper() not in _SPELLINGS:
        raise InvalidPolicy(f"{text[:100]!r} is not a strategy. The strategies are {', '.join(LEGACY_NAMES)}.")
    return _SPELLINGS.get(text.upper())


class Payload(Struct):
    type: str
    schema: str | None = ""
    properties: dict[str, str] | None = None


class SchemaReply(Struct):
    version: int
    type: str
    timestamp: int
    data: str
    properties: dict[str, str]


class AllSchemas(Struct, rename="camel"):
    get_schema_responses: list[SchemaReply]


class VersionReply(Struct):
    version: int


class UploadReply(Struct):
    version: VersionReply


class Compatibility(Struct, rename="camel", omit_defaults=True):
    compatibility: bool
    schema_compatibility_strategy: str
    findings: list[Finding] = []
    warnings: list[Finding] = []


class NamespacePolicies(Struct):
    schema_compatibility_strategy: str
    schema_auto_update_compatibility_strategy: str
    is_allow_auto_update_schema: bool
    schema_validation_enforced: bool


class ConnectRequest(Struct, rename="camel", forbid_unknown_fields=True):
    role: Literal["producer", "consumer"]
    schema: Payload | None = None
    topic_in_use: bool = False
    """Whether the topic has producers, consumers or messages, which only a broker knows."""


class ConnectVerdict(Struct):
    accepted: bool
    version: int | None = None
    """What a producer's messages would carry, or what a consumer's schema would be registered as."""
    registers: bool = False
    """Whether connecting would add that version."""
    reason: str | None = None


class ErrorBody(Struct, omit_defaults=True):
    reason: str
    findings: list[Finding] = []
