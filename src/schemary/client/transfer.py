"""Backups and migration, in Schemary's own API."""

from schemary.api.transfer import EpochReply, Inventory, RestorePart, RestoreProgress, VersionImport
from schemary.client.base import ApiClient


class TransferClient:
    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def backup(self) -> bytes:
        return self._api.send("GET", "/api/v1/backup").body

    def restore(self, part: RestorePart, *, dry_run: bool = False) -> RestoreProgress:
        return self._api.call("POST", "/api/v1/restore", RestoreProgress, query={"dryRun": dry_run}, body=part)

    def epoch(self) -> str:
        return self._api.call("GET", "/api/v1/epoch", EpochReply).epoch

    def inventory(self, source: str | None = None) -> Inventory:
        return self._api.call("GET", "/api/v1/migration", Inventory, query={"source": source})

    def unportable(self) -> dict[str, list[str]]:
        return self._api.call("GET", "/api/v1/migration/unportable", dict[str, list[str]])

    def revision(self) -> int:
        return self._api.call("GET", "/api/v1/migration", Inventory, query={"revisionOnly": True}).revision

    def import_versions(self, body: VersionImport) -> None:
        self._api.send("POST", "/api/v1/migration", body=body, repeatable=True)
