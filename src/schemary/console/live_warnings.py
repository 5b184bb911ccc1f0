"""What a page has to say because a live setting overrules what it shows."""

from typing import NamedTuple

from schemary.console.urls import url
from schemary.registry.engine.freeze import FREEZE
from schemary.registry.engine.state import State
from schemary.registry.live_settings import Value, setting


class LiveWarning(NamedTuple):
    setting: str
    value: Value
    under: str
    """The start of the paths of the pages that show it."""
    text: str


_WARNINGS = (
    LiveWarning(
        "schema_registry_enable_authorization",
        False,
        url("admin"),
        "Authorization is off. Everyone who signs in may use every subject, whatever the ACLs and roles say.",
    ),
    LiveWarning(
        "enable_schema_id_validation",
        "none",
        url("admin", "topics"),
        "Validation is off. Gateways ignore the topics' settings, which cannot be changed meanwhile.",
    ),
    LiveWarning(
        "enable_schema_id_validation",
        "redpanda",
        url("admin", "topics"),
        "Gateways ignore the settings whose names begin with confluent.",
    ),
    LiveWarning(FREEZE, True, url(), "This registry is frozen, so nothing in it can be changed."),
)


def warnings_for(state: State, path: str) -> list[LiveWarning]:
    return [one for one in _WARNINGS if path.startswith(one.under) and setting(state, one.setting) == one.value]
