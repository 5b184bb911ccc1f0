"""What topics hold, who writes it and who reads it, in Schemary's own API."""

from schemary.api.telemetry import Receipt
from schemary.api.usage import (
    NewWatch,
    Progress,
    SubjectUsage,
    TopicHoldings,
    TopicSummary,
    UsageReport,
    WatchedTopic,
)
from schemary.client.base import ApiClient, path


class UsageClient:
    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def topics(self) -> list[TopicSummary]:
        return self._api.call("GET", _path("topics"), list[TopicSummary])

    def topic(self, topic: str, cluster: str | None = None) -> list[TopicHoldings]:
        """One for each cluster. Empty if nothing is known."""
        return self._api.call("GET", _path("topics", topic), list[TopicHoldings], query={"cluster": cluster})

    def subject(self, subject: str) -> SubjectUsage:
        return self._api.call("GET", _path("subjects", subject), SubjectUsage)

    def forget(self, topic: str, cluster: str | None = None) -> None:
        self._api.send("DELETE", _path("topics", topic), query={"cluster": cluster}, repeatable=True)

    def report(self, report: UsageReport) -> Receipt:
        return self._api.call("POST", _path("reports"), Receipt, body=report, repeatable=True)

    def reported_topics(self, cluster: str) -> list[str]:
        return self._api.call("GET", _path("reports"), list[str], query={"cluster": cluster})

    def progress(self, cluster: str, topic: str) -> Progress:
        return self._api.call("GET", _path("reports", topic), Progress, query={"cluster": cluster})

    def watches(self) -> list[WatchedTopic]:
        return self._api.call("GET", _path("watches"), list[WatchedTopic])

    def watch(self, connection: str, topic: str, watch: NewWatch) -> WatchedTopic:
        return self._api.call("PUT", _path("watches", connection, topic), WatchedTopic, body=watch)

    def unwatch(self, connection: str, topic: str) -> None:
        self._api.send("DELETE", _path("watches", connection, topic))


def _path(*segments: str) -> str:
    return path("api", "v1", "usage", *segments)
