"""The row in which a migration keeps its ledger: see `transfer/migration/ledger.py`."""

from schemary.registry.engine.rows import Row


class LedgerItem(Row, frozen=True):
    """Something that an unfinished migration into this registry has to remember."""

    table = "ledger"

    source: str
    item: str
    value: str

    @property
    def key(self) -> str:
        return f"{len(self.source)}/{self.source}/{self.item}"
