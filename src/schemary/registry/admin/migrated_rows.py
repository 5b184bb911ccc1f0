"""The rows that a migration between two Schemarys copies as they are, and who may read and write them."""

from collections.abc import Iterable, Iterator

import msgspec

from schemary.api.transfer import StoredRow
from schemary.model import names
from schemary.model.errors import Invalid
from schemary.registry.admin.imports import require_free_global_id, require_importing
from schemary.registry.apicurio.rows import Draft
from schemary.registry.engine.rows import Attachment, Row
from schemary.registry.engine.schema_rows import Config, Mode, Scoped
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.inheritance import ALWAYS_INCOMPATIBLE, require_writable
from schemary.registry.tables import MIGRATED, TELEMETRY
from schemary.registry.topics.settings import Topic, require_dead_letter_grant
from schemary.registry.topics.sightings import Sighting
from schemary.registry.usage.rows import TopicUsage

_KINDS = {kind.table: kind for kind in MIGRATED}


def every_row(state: State) -> Iterator[StoredRow]:
    """The caller checks the permissions."""
    for kind in MIGRATED:
        for row in filter(_is_migrated, state.rows(kind).values()):
            # Telemetry is never compared, and msgspec cannot sort its numbered keys.
            value = msgspec.json.encode(row, order=None if kind in TELEMETRY else "deterministic").decode()
            version = row.version if isinstance(row, Attachment) else 0
            yield StoredRow(kind.table, row.key, value, _subject_of(row), version, kind in TELEMETRY)


def put(tx: Transaction, rows: Iterable[StoredRow]) -> None:
    for row in map(_decoded, rows):
        _require_allowed(tx, row)
        if isinstance(row, Draft):
            require_free_global_id(tx, row.subject, row.global_id, row)
        if isinstance(row, Topic):
            require_dead_letter_grant(tx, row)
        if tx.state.get(type(row), row.key) != row:
            tx.put(row)
            tx.audit("row.import", _subject_of(row), target=f"{row.table}/{row.key}")


def erase(tx: Transaction, rows: Iterable[StoredRow]) -> None:
    """Only those that are still as given."""
    for row in map(_decoded, rows):
        _require_allowed(tx, row)
        tx.require("delete", _subject_of(row))
        if tx.state.get(type(row), row.key) == row and type(row) not in TELEMETRY:
            tx.erase(row)
            tx.audit("row.delete", _subject_of(row), target=f"{row.table}/{row.key}")


def _is_migrated(row: Row) -> bool:
    """Configs and modes go through Confluent's API, which lacks only groups and Pulsar's strictest level."""
    if not isinstance(row, Config | Mode):
        return True
    is_of_group = bool(names.split(row.scope)[1]) and not names.is_subject(row.scope)
    return is_of_group or (isinstance(row, Config) and row.compatibility_level == ALWAYS_INCOMPATIBLE)


def _subject_of(row: Row) -> str | None:
    if isinstance(row, Attachment):
        return row.subject
    if isinstance(row, Scoped):
        return row.scope if names.is_subject(row.scope) else None
    if isinstance(row, Topic):
        return f"{row.name}-value"
    return f"{row.topic}-value" if isinstance(row, Sighting | TopicUsage) else None


def _decoded(stored: StoredRow) -> Row:
    if stored.table not in _KINDS:
        raise Invalid(f"This registry takes no '{stored.table}' rows. If the source is a newer Schemary, upgrade")
    try:
        row = msgspec.json.decode(stored.value, type=_KINDS[stored.table])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"A '{stored.table}' row is not valid: {error}") from None
    if not _is_migrated(row):
        raise Invalid(f"This '{stored.table}' row is set through Confluent's API")
    return row


def _require_allowed(tx: Transaction, row: Row) -> None:
    require_importing(tx, names.DEFAULT_CONTEXT)
    if subject := _subject_of(row):
        names.checked_subject(subject)
        tx.require("write", subject)
        tx.require("alter_configs", subject)
        require_writable(tx.state, subject)
