"""What a registry holds and its primary does not, which rejoining would drop."""

from msgspec.structs import replace

from schemary.api.standby import Difference, UsedIds
from schemary.registry.audit.webhooks import Delivery
from schemary.registry.engine.epochs import counters_of
from schemary.registry.engine.rows import Row
from schemary.registry.engine.schema_rows import Content, Counters, Epoch, Version
from schemary.registry.engine.state import State
from schemary.registry.standby.feed import copied_tables

_BOOKKEEPING = (Counters, Epoch, Delivery)


def differences(own: State, primary: State) -> list[Difference]:
    found = []
    for kind in copied_tables(own.wiring.tables):
        for key, row in () if kind in _BOOKKEEPING else own.rows(kind).items():
            other = primary.get(kind, key)
            if other is None:
                found.append(Difference(kind.table, _in_words(row), "missing"))
            elif other != row and _essence(other) != _essence(row):
                found.append(Difference(kind.table, _in_words(row), "different"))
    return found


def ids_unknown_to(primary: State, own: State) -> UsedIds:
    used = {}
    for context, mine in own.rows(Counters).items():
        theirs = counters_of(primary, context)
        if mine.id > theirs.id or mine.global_id > theirs.global_id:
            used[context] = mine.id, mine.global_id
    return UsedIds(used)


def _essence(row: Row) -> Row:
    """Each side works a version's summary out for itself."""
    return replace(row, summary=None) if isinstance(row, Version) else row


def _in_words(row: Row) -> str:
    if isinstance(row, Version):
        return f"{row.subject} version {row.number}, ID {row.id}"
    if isinstance(row, Content):
        return f"ID {row.id} in context {row.context}"
    return " ".join(row.key.replace("\x1f", " ").split()) or "(global)"
