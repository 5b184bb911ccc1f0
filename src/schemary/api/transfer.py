"""The bodies of the routes that migration and restoring use, under `/api/v1`."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from schemary.api.confluent import ConfigBody, SchemaReply
from schemary.model.contracts import MAX_NUMBER


class ReservedId(Struct, array_like=True):
    context: str
    id: int
    guid: str


class Inventory(Struct):
    """What Confluent's API cannot list."""

    revision: int
    """Changes with every write, and differs between any two registries that were ever written to."""
    configs: dict[str, ConfigBody]
    modes: dict[str, str]
    highest_ids: dict[str, int]
    reserved_ids: list[ReservedId]
    """Those that were permanently deleted, or belong to `other_subjects`."""
    other_subjects: list[str]
    """Those in formats that Confluent's API does not have."""
    copied: list[tuple[str, int]]
    """The versions that came from the source asked about."""


class VersionImport(Struct, omit_defaults=True):
    source: str
    versions: list[SchemaReply] = []
    contexts: list[str] = []
    highest_ids: dict[str, int] = {}


class Item(Struct, array_like=True):
    """A row in its stored form, or an audit entry if there is no table."""

    table: str
    value: Raw


class RestorePart(Struct):
    digest: str
    """Of the whole backup."""
    total: int
    start: int
    """How many of the backup's items come before these."""
    items: list[Item]
    skip_ids: Annotated[int, Meta(ge=0, le=MAX_NUMBER)] | None = None
    """How many IDs each context leaves unused, for those that were given out after the backup."""


class RestoreProgress(Struct):
    done: int
    kept: list[str]
    """The rows that the registry already had in another form, and still has, as `table/key`."""


class EpochReply(Struct):
    epoch: str
    """Changes when the registry may have lost writes. Empty until it first does."""
