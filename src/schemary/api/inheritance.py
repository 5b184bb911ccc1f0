"""The body of `GET /api/v1/inheritance/{subject}`."""

from collections.abc import Mapping

from msgspec import Struct

from schemary.api.confluent import ConfigBody
from schemary.formats.severities import Severity
from schemary.model.inheritance import DEFAULT_MODE


class Inheritance(Struct, rename="camel"):
    """What `model.inheritance` needs to say which config applies, now or after a change to any of these records."""

    configs: dict[str, ConfigBody]
    """By scope, nearest first, and as stored. `GET /config` fills in the level, so it hides who set it."""
    group: str
    default_level: str
    severities: dict[str, Mapping[str, Severity]] = {}
    """By scope too, and then by kind of finding."""
    always_incompatible: list[str] = []
    """The scopes that have this strategy of Pulsar's, which `configs` shows as FULL_TRANSITIVE."""
    mode: str = DEFAULT_MODE
    """The one in force."""
    frozen: bool = False
