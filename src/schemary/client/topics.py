"""Topics' validation settings, sightings and violations, in Schemary's own API. Other registries answer `NotFound`."""

from collections.abc import Iterable, Mapping

from schemary.api.telemetry import Receipt
from schemary.api.topics import GatewayUpdate, SchemaRules, SettingsChange, Sighting, SightingReport, TopicSettings
from schemary.api.violations import Violation, ViolationReport
from schemary.client.base import ApiClient, path
from schemary.model.names import DEFAULT_CONTEXT


class TopicsClient:
    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def topics(self) -> list[TopicSettings]:
        """The topics that have a setting."""
        return self._api.call("GET", "/api/v1/topics", list[TopicSettings])

    def settings(self, topic: str) -> dict[str, str]:
        """Empty for a topic with none. The registry does not know which topics exist."""
        return self._api.call("GET", _topic(topic), TopicSettings).settings

    def change(self, topic: str, settings: Mapping[str, str | None], *, replace: bool = False) -> dict[str, str]:
        """Set keys, remove those given as None, and return the result. `replace` removes all the others too."""
        body = SettingsChange(dict(settings), replace)
        return self._api.call("PATCH", _topic(topic), TopicSettings, body=body, repeatable=True).settings

    def forget(self, topic: str) -> None:
        """Drop the settings, sightings and violations of a topic that was deleted."""
        self._api.send("DELETE", _topic(topic), repeatable=True)

    def sightings(self, *, topic: str | None = None, id: int | None = None) -> list[Sighting]:
        return self._api.call("GET", "/api/v1/sightings", list[Sighting], query={"topic": topic, "id": id})

    def report(self, seen: Iterable[tuple[str, int]], context: str = DEFAULT_CONTEXT) -> None:
        self._api.send("POST", "/api/v1/sightings", body=SightingReport(list(seen), context), repeatable=True)

    def rules(self, topic: str) -> list[SchemaRules]:
        return self._api.call("GET", f"{_topic(topic)}/rules", list[SchemaRules])

    def violations(self, topic: str) -> list[Violation]:
        return self._api.call("GET", f"{_topic(topic)}/violations", list[Violation])

    def reset_violations(self, topic: str) -> None:
        self._api.send("DELETE", f"{_topic(topic)}/violations", repeatable=True)

    def report_violations(self, report: ViolationReport) -> Receipt:
        return self._api.call("POST", "/api/v1/violations", Receipt, body=report, repeatable=True)

    def gateway_update(self, revision: str | None) -> GatewayUpdate:
        return self._api.call("GET", "/api/v1/gateway", GatewayUpdate, query={"revision": revision})


def _topic(topic: str) -> str:
    return path("api", "v1", "topics", topic)
