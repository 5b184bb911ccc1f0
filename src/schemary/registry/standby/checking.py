"""What a feed has to be before any of it is stored, so that a faulty primary cannot damage its standby too."""

from collections.abc import Sequence

import msgspec

from schemary.api.standby import FeedHead, FeedPart
from schemary.registry.audit.webhooks import Delivery
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.rows import Change, Tables
from schemary.registry.engine.schema_rows import Content, Version
from schemary.registry.engine.state import State
from schemary.registry.errors import Conflict
from schemary.store.log import Record

_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_decode_entry = msgspec.json.Decoder(AuditEntry).decode


class DamagedFeed(Conflict):
    """It arrived whole, but holds what no registry could."""


def decoded(tables: Tables, record: Record) -> Change:
    try:
        change = _, key, row = tables.from_record(record)
    except _UNREADABLE as error:
        raise _damaged(f"the row {record[0].decode()!r:.200} is not valid ({error})") from None
    if row is not None and row.key != key:
        raise _damaged(f"the row {record[0].decode()!r:.200} is under another's key")
    return change


def check_entries(head: FeedHead, parts: Sequence[FeedPart]) -> None:
    last = head.after.audit_offset if head.after else -1
    for part in parts:
        for offset, value in part.entries:
            if offset <= last:
                raise _damaged("its audit entries are out of order")
            try:
                _decode_entry(value)
            except _UNREADABLE as error:
                raise _damaged(f"an audit entry is not valid ({error})") from None
            last = offset


def check_changes(state: State, changes: Sequence[Change], parts: Sequence[FeedPart]) -> None:
    """`changes` are all that the feed makes to `state`."""
    placed = {name for part in parts for name in part.delivered}
    if any(isinstance(row, Delivery) and row.name not in placed for _, _, row in changes):
        raise _damaged("a webhook has no place in the audit log")
    contents = {key: row for table, key, row in changes if table == Content.table}
    versions = {key: row for table, key, row in changes if table == Version.table}
    erased = [key for key, row in contents.items() if row is None]
    staying = [version for key in erased for version in state.holders(key) if version.key not in versions]
    for version in (*versions.values(), *staying):
        if isinstance(version, Version) and not contents.get(key := version.content_key, state.contents.get(key)):
            raise _damaged(f"version {version.number} of {version.subject!r:.200} has no schema")


def _damaged(fault: str) -> DamagedFeed:
    return DamagedFeed(f"The primary's feed is damaged, so none of it was copied: {fault}.")
