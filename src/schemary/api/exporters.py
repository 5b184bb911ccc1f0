"""The bodies of Confluent's `/exporters` routes."""

from typing import Literal

from msgspec import Struct

from schemary.api.confluent import Body

CONTEXT_TYPES = ("AUTO", "CUSTOM", "NONE", "DEFAULT")
ExporterState = Literal["STARTING", "RUNNING", "PAUSED"]

URL = "schema.registry.url"
USER_INFO = "basic.auth.user.info"
TOKEN = "bearer.auth.token"
CA = "ssl.truststore.certificates"
CERTIFICATE = "ssl.keystore.certificate.chain"
KEY = "ssl.keystore.key"
PASSPHRASE = "ssl.key.password"
PERMANENT_DELETES = "permanent.deletes"
"""Schemary's own key of the config. The others are those of Confluent's client."""

HIDDEN = "[hidden]"
"""Stands for a secret in a reply. In a request, it keeps the stored one."""


class ExporterBody(Body):
    """In a PUT, an absent field or key of the config stays as it is, and an empty value removes its key."""

    name: str | None = None
    subjects: list[str] | None = None
    context_type: str | None = None
    context: str | None = None
    subject_rename_format: str | None = None
    config: dict[str, str] | None = None


class ExporterName(Struct):
    name: str


class ExporterStatus(Struct, rename="camel"):
    name: str
    state: ExporterState
    offset: int
    """Of the last audit entry that is dealt with, or -1 while all subjects are being compared."""
    ts: int
    """When it last finished a round, or 0."""
    trace: str = ""
    """Why it is paused, or why its last round failed."""
    lag_seconds: float = 0
    """The age of the oldest change that the target lacks. Confluent has no such field."""
