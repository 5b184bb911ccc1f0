"""Alert rules and incidents, in Schemary's own API. Other registries answer `NotFound`."""

from msgspec.structs import asdict

from schemary.api.alerts import AlertCondition, AlertRuleBody, IncidentBody, NewAlertRule
from schemary.client.base import ApiClient, path

_RULES = "/api/v1/alert-rules"


class AlertsClient:
    def __init__(self, api: ApiClient) -> None:
        self._call, self._send = api.call, api.send

    def alert_rules(self, connection: str | None = None) -> list[AlertRuleBody]:
        """With their states and current values."""
        return self._call("GET", _RULES, list[AlertRuleBody], query={"connection": connection})

    def create(self, connection: str, name: str, condition: AlertCondition) -> AlertRuleBody:
        body = NewAlertRule(connection=connection, name=name, **asdict(condition))
        return self._call("POST", _RULES, AlertRuleBody, body=body)

    def update(self, connection: str, name: str, condition: AlertCondition) -> AlertRuleBody:
        return self._call("PUT", _RULES + path(connection, name), AlertRuleBody, body=condition)

    def delete(self, connection: str, name: str) -> None:
        self._send("DELETE", _RULES + path(connection, name))

    def add_starters(self, connection: str) -> list[AlertRuleBody]:
        """Returns those that were added."""
        return self._call(
            "POST", path("api", "v1", "connections", connection, "starter-alert-rules"), list[AlertRuleBody]
        )

    def incidents(self, connection: str | None = None, *, open: bool = False) -> list[IncidentBody]:
        """Open ones first, and then the newest first."""
        return self._call(
            "GET", "/api/v1/incidents", list[IncidentBody], query={"connection": connection, "open": open}
        )
