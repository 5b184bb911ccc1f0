"""What travels with a schema's text: references, metadata and rules. The API and the store share these shapes."""

from typing import Literal

from msgspec import Struct

MAX_NUMBER = 2**31 - 1
"""Schema IDs and version numbers are 32-bit in records and in clients."""


class Reference(Struct, frozen=True, order=True):
    name: str
    subject: str
    version: int


class Metadata(Struct, frozen=True, omit_defaults=True):
    tags: dict[str, list[str]] | None = None
    properties: dict[str, str] | None = None
    sensitive: list[str] | None = None
    """The keys of the properties that are secrets."""


class Rule(Struct, frozen=True, omit_defaults=True, rename="camel"):
    name: str | None = None
    doc: str | None = None
    kind: Literal["TRANSFORM", "CONDITION"] | None = None
    mode: Literal["UPGRADE", "DOWNGRADE", "UPDOWN", "WRITE", "READ", "WRITEREAD"] | None = None
    type: str | None = None
    tags: list[str] | None = None
    params: dict[str, str] | None = None
    expr: str | None = None
    on_success: str | None = None
    on_failure: str | None = None
    disabled: bool | None = None


class RuleSet(Struct, frozen=True, omit_defaults=True, rename="camel"):
    migration_rules: list[Rule] | None = None
    domain_rules: list[Rule] | None = None
    encoding_rules: list[Rule] | None = None
    enable_at: str | None = None
