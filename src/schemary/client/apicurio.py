"""A client for Apicurio's v3 API, on Schemary or on Apicurio Registry itself. Export and import also speak v2."""

from collections.abc import Iterator
from typing import Literal

from schemary.api.apicurio import (
    V2,
    V3,
    ZIP,
    ArtifactMetaData,
    ArtifactSearchResults,
    CreateArtifact,
    CreateArtifactResponse,
    VersionMetaData,
    VersionSearchResults,
)
from schemary.client.base import ApiClient, Query, path
from schemary.client.errors import NotFound
from schemary.model.names import DEFAULT_CONTEXT

LATEST = "branch=latest"
IfExists = Literal["FAIL", "CREATE_VERSION", "FIND_OR_CREATE_VERSION"]

_PAGE = 500


class ApicurioClient:
    def __init__(self, api: ApiClient, context: str | None = None) -> None:
        """Only Schemary has contexts."""
        self._api = api
        self._root = "" if context in (None, DEFAULT_CONTEXT) else path("contexts", context or "")

    def artifacts(self, *, group: str | None = None, type: str | None = None) -> Iterator[ArtifactMetaData]:
        offset, query = 0, {"groupId": group, "artifactType": type, "orderby": "groupId", "limit": _PAGE}
        while True:
            found = self._api.call(
                "GET", self._at("search", "artifacts"), ArtifactSearchResults, query={**query, "offset": offset}
            )
            yield from found.artifacts
            if not found.artifacts or (offset := offset + len(found.artifacts)) >= found.count:
                return

    def versions(self, group: str, artifact: str) -> list[VersionMetaData]:
        target = self._at("groups", group, "artifacts", artifact, "versions")
        return self._api.call("GET", target, VersionSearchResults, query={"limit": 2**31 - 1}).versions

    def version(self, group: str, artifact: str, version: str = LATEST) -> VersionMetaData:
        return self._api.call(
            "GET", self._at("groups", group, "artifacts", artifact, "versions", version), VersionMetaData
        )

    def content(self, group: str, artifact: str, version: str = LATEST, *, dereference: bool = False) -> bytes:
        target = self._at("groups", group, "artifacts", artifact, "versions", version, "content")
        return self._api.send("GET", target, query={"references": dereference and "DEREFERENCE"}).body

    def create(
        self, group: str, artifact: CreateArtifact, *, if_exists: IfExists = "FAIL", dry_run: bool = False
    ) -> CreateArtifactResponse:
        target, query = self._at("groups", group, "artifacts"), {"ifExists": if_exists, "dryRun": dry_run}
        return self._api.call("POST", target, CreateArtifactResponse, query=query, body=artifact)

    def delete(self, group: str, artifact: str, version: str | None = None, *, force: bool = False) -> None:
        target = self._at("groups", group, "artifacts", artifact, *(("versions", version) if version else ()))
        self._api.send("DELETE", target, query={"force": force})

    def export_zip(self) -> bytes:
        """Through v3, or through v2 from a registry that is older."""
        try:
            return self._api.send("GET", self._at("admin", "export"), headers={"accept": ZIP}).body
        except NotFound:
            return self._api.send("GET", f"{self._root}{V2}/admin/export", headers={"accept": ZIP}).body

    def import_zip(
        self, archive: bytes, *, keep_ids: bool = True, require_empty: bool = True, skip_contract_rules: bool = False
    ) -> None:
        """Schemary imports all of it or nothing."""
        keep = str(keep_ids).lower()
        headers = {"content-type": ZIP, "x-registry-preserve-globalid": keep, "x-registry-preserve-contentid": keep}
        query: Query = {"requireEmptyRegistry": str(require_empty).lower(), "skipContractRules": skip_contract_rules}
        self._api.send("POST", self._at("admin", "import"), query=query, body=archive, headers=headers)

    def _at(self, *segments: str) -> str:
        return self._root + V3 + path(*segments)
