"""The bodies of the routes that migration and restoring use, under `/api/v1`."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from schemary.api.confluent import ConfigBody, SchemaReply
from schemary.model.contracts import MAX_NUMBER


class ReservedId(Struct, array_like=True):
    context: str
    id: int
    guid: str


class VersionDetails(Struct, array_like=True, frozen=True, gc=False):
    """What a version has beyond what Confluent's API shows."""

    subject: str
    version: int
    id: int
    global_id: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    label: str
    pulsar_version: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    deprecated: bool
    invalid: bool
    original: str | None
    deletion: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    """Which soft delete of the whole subject took it."""
    options: str | None = None
    """What is known of a Protobuf schema's custom options."""


class StoredRow(Struct, array_like=True, frozen=True, gc=False):
    """A row that goes from one Schemary to another as it is."""

    table: str
    key: str
    value: str
    """JSON."""
    subject: str | None = None
    """Whose grants cover it, if any subject's do."""
    version: int = 0
    add_only: bool = False


class Inventory(Struct):
    """What Confluent's API cannot list. Release 0.2.0 sends nothing after `copied`."""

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
    epoch: str | None = None
    position: int | None = None
    """Grows with every write, within an epoch."""
    hidden_subjects: int | None = None
    """How many the caller may not read in full."""
    highest_global_ids: dict[str, int] = {}
    details: list[VersionDetails] = []
    rows: list[StoredRow] | None = None
    ledger: dict[str, str] | None = None
    """What a migration from the source asked about has noted down."""


class VersionImport(Struct, omit_defaults=True):
    source: str
    versions: list[SchemaReply] = []
    contexts: list[str] = []
    highest_ids: dict[str, int] = {}
    highest_global_ids: dict[str, Annotated[int, Meta(le=2**63 - 1)]] = {}
    details: list[VersionDetails] = []
    """Of some of `versions`."""
    rows: list[StoredRow] = []
    erased_rows: list[StoredRow] = []
    ledger: dict[str, str | None] = {}
    """Null removes an item."""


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
