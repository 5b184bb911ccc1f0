"""The settings that can change while the registry runs."""

from schemary.api.security import SettingBody
from schemary.registry import live_settings
from schemary.registry.engine.transaction import Transaction
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes, on_admin

redpanda_routes = Routes()
routes = Routes()


@routes.add("GET", "/settings", on_admin("describe", "settings"), reply=dict[str, bool | str])
def list_settings(tx: Transaction, request: Request) -> dict[str, bool | str]:
    """Get every setting."""
    return {name: live_settings.setting(tx.state, name) for name in live_settings.SETTINGS}


@routes.add("PUT", "/settings/{name}", on_admin("alter", "settings"), body=SettingBody, reply=SettingBody)
def change_setting(tx: Transaction, request: Request) -> SettingBody:
    """Change a setting on every node."""
    live_settings.change(tx, request.params["name"], request.json(SettingBody).value)
    return SettingBody(live_settings.setting(tx.state, request.params["name"]))


@redpanda_routes.add("GET", "/v1/cluster_config", SIGNED_IN, reply=dict[str, bool | str])
def fixed_settings(tx: Transaction, request: Request) -> dict[str, bool | str]:
    """Get the settings that never change, which rpk reads before it uses a context."""
    return {name: choice.values[0] for name, choice in live_settings.SETTINGS.items() if choice.why_fixed}
