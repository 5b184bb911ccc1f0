"""Pulsar's admin API for schemas. All but the connect check works against a Pulsar broker too."""

from typing import Any

import msgspec

from schemary.api.pulsar import (
    BASE,
    AllSchemas,
    Compatibility,
    ConnectRequest,
    ConnectVerdict,
    Payload,
    SchemaReply,
    TopicName,
    UploadReply,
    VersionReply,
)
from schemary.client.base import ApiClient, path
from schemary.client.errors import BadReply

Namespace = tuple[str, str]


class PulsarClient:
    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def schema(self, topic: TopicName, version: int | None = None) -> SchemaReply:
        return self._api.call("GET", _of(topic, "schema", *(() if version is None else (version,))), SchemaReply)

    def schemas(self, topic: TopicName) -> list[SchemaReply]:
        return self._api.call("GET", _of(topic, "schemas"), AllSchemas).get_schema_responses

    def upload(self, topic: TopicName, payload: Payload) -> int:
        return self._api.call("POST", _of(topic, "schema"), UploadReply, body=payload, repeatable=True).version.version

    def delete(self, topic: TopicName, *, force: bool = False, even_if_seen: bool = False) -> int:
        query = {"force": force, "evenIfSeen": even_if_seen}
        return self._api.call("DELETE", _of(topic, "schema"), VersionReply, query=query).version

    def compatibility(self, topic: TopicName, payload: Payload) -> Compatibility:
        target = _of(topic, "compatibility")
        return self._api.call("POST", target, Compatibility, query={"explain": True}, body=payload, repeatable=True)

    def connect(self, topic: TopicName, request: ConnectRequest) -> ConnectVerdict:
        return self._api.call("POST", _of(topic, "connect"), ConnectVerdict, body=request, repeatable=True)

    def policy(self, holder: TopicName | Namespace, name: str, *, applied: bool = False) -> str | bool | None:
        """`name` is the last part of the policy's path. None if it is not set."""
        body = self._api.send("GET", _policy(holder, name), query={"applied": applied}).body
        try:
            value: str | bool | None = msgspec.json.decode(body or b"null", type=str | bool | None)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BadReply(f"The reply for {name} is not what Pulsar's API sends: {error}.") from error
        return value

    def set_policy(self, holder: TopicName | Namespace, name: str, value: str | bool | None) -> None:
        """None removes a topic's. Pulsar takes strategies by PUT and switches by POST."""
        method = "DELETE" if value is None else "PUT" if isinstance(value, str) else "POST"
        self._api.send(method, _policy(holder, name), body=value, repeatable=True)

    def cluster_settings(self) -> dict[str, Any]:
        return self._api.call("GET", f"{BASE}/brokers/configuration/runtime", dict[str, Any])

    def set_cluster_setting(self, name: str, value: str | None) -> None:
        target = BASE + path("brokers", "configuration", name, *(() if value is None else (value,)))
        self._api.send("DELETE" if value is None else "POST", target, repeatable=True)


def _of(topic: TopicName, *rest: str | int) -> str:
    return BASE + path("schemas", *topic, *rest)


def _policy(holder: TopicName | Namespace, name: str) -> str:
    return BASE + path("persistent" if isinstance(holder, TopicName) else "namespaces", *holder, name)
