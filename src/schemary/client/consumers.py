"""Schemary's API for declared consumers."""

from schemary.api.consumers import Confirmation, Consumer, Declared, ReaderRequest, ReaderVerdict
from schemary.client.base import ApiClient, path

UNSUPPORTED = "This registry has no declared consumers. Only Schemary has them, after release 0.2.0."


def list_consumers(client: ApiClient, *, subject: str | None = None, name: str | None = None) -> list[Consumer]:
    """Without their schemas."""
    return client.call("GET", "/api/v1/consumers", list[Consumer], query={"subject": subject, "name": name})


def get_consumer(client: ApiClient, subject: str, name: str) -> Consumer:
    return client.call("GET", _route(subject, name), Consumer)


def declare_consumer(
    client: ApiClient, subject: str, name: str, reader: ReaderRequest, *, dry_run: bool = False, force: bool = False
) -> Declared:
    return client.call("PUT", _route(subject, name), Declared, query={"dryRun": dry_run, "force": force}, body=reader)


def confirm_consumer(client: ApiClient, subject: str, name: str, digest: str) -> Consumer:
    return client.call("POST", f"{_route(subject, name)}/confirm", Consumer, body=Confirmation(digest), repeatable=True)


def delete_consumer(client: ApiClient, subject: str, name: str, *, pending: bool = False) -> None:
    """With `pending`, only the declaration that is not confirmed."""
    client.send("DELETE", _route(subject, name), query={"pending": pending})


def check_reader(client: ApiClient, subject: str, reader: ReaderRequest) -> ReaderVerdict:
    route = path("api", "v1", "subjects", subject, "reader-check")
    return client.call("POST", route, ReaderVerdict, body=reader, repeatable=True)


def _route(subject: str, name: str) -> str:
    return path("api", "v1", "subjects", subject, "consumers", name)
