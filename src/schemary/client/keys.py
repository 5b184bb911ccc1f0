"""Confluent's DEK registry."""

from collections.abc import Sequence

from msgspec.structs import replace

from schemary.api.keys import (
    ALGORITHMS,
    DEFAULT_ALGORITHM,
    Algorithm,
    Dek,
    DekRequest,
    Kek,
    KekChange,
    KekRequest,
    KeyListing,
)
from schemary.client.base import ApiClient, Query, path
from schemary.client.registry import Version

_KEKS = "/dek-registry/v1/keks"


class KeysClient:
    """A key that is not there raises `NotFound`, and creating one that is raises `Conflict`."""

    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def kek_names(self, *, deleted: bool = False) -> list[str]:
        return self._api.listing(_KEKS, list[str], {"deleted": deleted})

    def kek(self, name: str, *, deleted: bool = False) -> Kek:
        return self._api.call("GET", _KEKS + path(name), Kek, query={"deleted": deleted})

    def create_kek(self, body: KekRequest, *, test: bool = False) -> Kek:
        return self._api.call("POST", _KEKS, Kek, query={"testSharing": test}, body=body)

    def update_kek(self, name: str, body: KekChange, *, test: bool = False, force: bool = False) -> Kek:
        return self._api.call("PUT", _KEKS + path(name), Kek, query={"testSharing": test, "force": force}, body=body)

    def test_kek(self, name: str) -> None:
        self._api.send("POST", _KEKS + path(name, "test"))

    def delete_kek(self, name: str, *, permanent: bool = False) -> None:
        self._api.send("DELETE", _KEKS + path(name), query={"permanent": permanent})

    def undelete_kek(self, name: str) -> None:
        self._api.send("POST", _KEKS + path(name, "undelete"), repeatable=True)

    def subjects(self, kek: str, *, deleted: bool = False) -> list[str]:
        return self._api.listing(_KEKS + path(kek, "deks"), list[str], {"deleted": deleted})

    def versions(self, kek: str, subject: str, algorithm: Algorithm, *, deleted: bool = False) -> list[int]:
        query = {"algorithm": algorithm, "deleted": deleted}
        return self._api.listing(_deks(kek, subject) + "/versions", list[int], query)

    def dek(
        self,
        kek: str,
        subject: str,
        version: Version = "latest",
        algorithm: Algorithm = DEFAULT_ALGORITHM,
        *,
        deleted: bool = False,
    ) -> Dek:
        query = {"algorithm": algorithm, "deleted": deleted}
        return self._api.call("GET", _deks(kek, subject, version), Dek, query=query)

    def create_dek(self, kek: str, subject: str, body: DekRequest, *, rewrap: bool = False, force: bool = False) -> Dek:
        return self._api.call("POST", _deks(kek, subject), Dek, query={"rewrap": rewrap, "force": force}, body=body)

    def import_dek(self, dek: Dek) -> None:
        """With the subject in the body, where no alias is followed."""
        body = DekRequest(dek.subject, dek.version, dek.algorithm, dek.encrypted_key_material, dek.deleted, dek.ts)
        self._api.send("POST", _KEKS + path(dek.kek_name, "deks"), body=body)

    def delete_dek(
        self,
        kek: str,
        subject: str,
        version: Version | None,
        algorithm: Algorithm,
        *,
        permanent: bool = False,
        force: bool = False,
    ) -> None:
        """Every version, if none is given."""
        query = {"algorithm": algorithm, "permanent": permanent, "force": force}
        self._api.send("DELETE", _deks(kek, subject, version), query=query)

    def undelete_dek(self, kek: str, subject: str, version: Version | None, algorithm: Algorithm) -> None:
        route = _deks(kek, subject, version) + "/undelete"
        self._api.send("POST", route, query={"algorithm": algorithm}, repeatable=True)

    def wrapped_deks(self, kek: str, subject: str) -> list[Dek]:
        """Every version in every algorithm, through Confluent's routes, which unwrap what `listing` does not."""
        return [
            replace(self.dek(kek, subject, version, algorithm, deleted=True), key_material=None)
            for algorithm in ALGORITHMS
            for version in self.versions(kek, subject, algorithm, deleted=True)
        ]

    def listing(self, *, keks: Sequence[str] = (), subjects: Sequence[str] = (), secrets: bool = False) -> KeyListing:
        """Only Schemary has this. `secrets` asks for the secret properties of shared KEKs too."""
        query: Query = {"kek": keks, "subject": subjects, "secrets": secrets}
        return self._api.call("GET", "/api/v1/keys", KeyListing, query=query)


def _deks(kek: str, subject: str, version: Version | None = None) -> str:
    return _KEKS + path(kek, "deks", subject) + ("" if version is None else path("versions", version))
