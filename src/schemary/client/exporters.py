"""Confluent's `/exporters` API."""

from typing import Literal

from schemary.api.exporters import ExporterBody, ExporterStatus
from schemary.client.base import ApiClient, path


class ExportersClient:
    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def names(self) -> list[str]:
        return self._api.call("GET", "/exporters", list[str])

    def get(self, name: str) -> ExporterBody:
        return self._api.call("GET", path("exporters", name), ExporterBody)

    def status(self, name: str) -> ExporterStatus:
        return self._api.call("GET", path("exporters", name, "status"), ExporterStatus)

    def create(self, body: ExporterBody) -> None:
        self._api.send("POST", "/exporters", body=body)

    def update(self, name: str, body: ExporterBody) -> None:
        self._api.send("PUT", path("exporters", name), body=body)

    def command(self, name: str, verb: Literal["pause", "resume", "reset"]) -> None:
        self._api.send("PUT", path("exporters", name, verb), repeatable=verb != "resume")

    def delete(self, name: str) -> None:
        self._api.send("DELETE", path("exporters", name))
