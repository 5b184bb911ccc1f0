"""What an unfinished migration has to remember: the modes that it displaced, what it copied, and its source's age.

A Schemary target stores the ledger, so that another process can go on or finish. For any other it is only in memory.
"""

from collections.abc import Mapping

from schemary.api.transfer import VersionImport
from schemary.transfer.batches import batches
from schemary.transfer.migration.remote import Remote
from schemary.transfer.migration.snapshot import IMPORT, Snapshot

_MODE = "mode/"


class Ledger:
    def __init__(self, target: Remote, source_name: str) -> None:
        self._target, self._source_name = target, source_name
        self._stored: dict[str, str] | None = None
        self.items: dict[str, str] = {}

    @property
    def is_stored(self) -> bool:
        return self._stored is not None

    @property
    def displaced_modes(self) -> dict[str, str]:
        """The target's own modes, where IMPORT stands in their place."""
        return {item.removeprefix(_MODE): mode for item, mode in self.items.items() if item.startswith(_MODE)}

    @property
    def scopes(self) -> set[str]:
        """Those with a setting that was copied."""
        return {scope for item, scope in self.items.items() if item.startswith("config/")}

    def load(self, target: Snapshot) -> None:
        """Someone may have ended IMPORT mode by hand, and what was noted for it then no longer holds."""
        if target.ledger is not None:
            self._stored = dict(target.ledger)
            self.items = {
                item: value
                for item, value in target.ledger.items()
                if target.modes.get(item.removeprefix(_MODE) if item.startswith(_MODE) else "") == IMPORT
            }

    def displace(self, modes: Mapping[str, str]) -> None:
        self._save(self.items | {_MODE + scope: mode for scope, mode in modes.items()})

    def add(self, items: Mapping[str, str]) -> None:
        self._save(self.items | dict(items))

    def keep_only(self, items: Mapping[str, str]) -> None:
        """And the displaced modes."""
        self._save({item: value for item, value in self.items.items() if item.startswith(_MODE)} | dict(items))

    def clear(self) -> None:
        self._save({})

    def _save(self, items: dict[str, str]) -> None:
        if self._stored is not None and self._target.native:
            stored = self._stored
            changes = [(item, items.get(item)) for item in stored.keys() | items if stored.get(item) != items.get(item)]
            for batch in batches(changes, lambda change: 4 * len(change[0]) + len(self._source_name) + 100):
                self._target.native.import_versions(VersionImport(self._source_name, ledger=dict(batch)))
            self._stored = items
        self.items = items
