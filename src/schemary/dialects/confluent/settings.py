"""`/config`, `/mode` and `/contexts`."""

from msgspec import UNSET
from msgspec.structs import asdict

from schemary.api.confluent import ConfigBody, ModeBody, ModeChange
from schemary.dialects.confluent.requests import PAGING, page, scope_in
from schemary.model import names
from schemary.registry.engine.schema_rows import Config
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import InvalidLevel
from schemary.registry.subjects import configuring, deleting, queries
from schemary.registry.subjects.inheritance import ALWAYS_INCOMPATIBLE, common_level
from schemary.web.request import Request
from schemary.web.routes import Routes, on_registry, on_results, on_subject

routes = Routes()

CONFIG = ("/config", "/config/{subject}")
MODE = ("/mode", "/mode/{subject}")
INHERITED = {"defaultToGlobal": bool}


@routes.add("GET", CONFIG, on_subject("describe_configs"), query=INHERITED, reply=ConfigBody)
def get_config(tx: Transaction, request: Request) -> ConfigBody:
    """Get the config of the default context, of another, or of a subject."""
    return config_body(configuring.get_config(tx, scope_in(request), inherited=request.flag("defaultToGlobal")))


@routes.add("PUT", CONFIG, on_subject("alter_configs"), query={"force": bool}, body=ConfigBody, reply=ConfigBody)
def update_config(tx: Transaction, request: Request) -> ConfigBody:
    """Change the fields given. Null clears one. `force` stores rules that do not parse, as a migration does."""
    given = asdict(request.json(ConfigBody, coerce=True))
    changes = {name: value for name, value in given.items() if value is not UNSET}
    if "compatibility" in changes:
        changes["compatibility_level"] = changes.pop("compatibility")
    if str(changes.get("compatibility_level")).upper() == ALWAYS_INCOMPATIBLE:
        raise InvalidLevel(f"{ALWAYS_INCOMPATIBLE} is a strategy of Pulsar's API, and can be set only there")
    body = config_body(configuring.update_config(tx, scope_in(request), changes, copied=request.flag("force")))
    body.compatibility, body.compatibility_level = body.compatibility_level, UNSET
    return body


@routes.add("DELETE", CONFIG, on_subject("alter_configs"), reply=ConfigBody)
def delete_config(tx: Transaction, request: Request) -> ConfigBody:
    """Go back to the inherited config, and get the old one."""
    return config_body(configuring.delete_config(tx, scope_in(request)))


@routes.add("GET", MODE, on_subject("describe_configs"), query=INHERITED, reply=ModeBody)
def get_mode(tx: Transaction, request: Request) -> ModeBody:
    """Get the mode of the default context, of another, or of a subject."""
    return ModeBody(configuring.get_mode(tx, scope_in(request), inherited=request.flag("defaultToGlobal")))


@routes.add("PUT", MODE, on_subject("alter_configs"), query={"force": bool}, body=ModeChange, reply=ModeBody)
def set_mode(tx: Transaction, request: Request) -> ModeBody:
    """Set a mode. IMPORT needs `force` where there are subjects."""
    body = request.json(ModeChange)
    configuring.set_mode(tx, scope_in(request), body.mode, force=request.flag("force"))
    return ModeBody(body.mode)


@routes.add("DELETE", MODE, on_subject("alter_configs"), query={"recursive": bool}, reply=ModeBody)
def delete_mode(tx: Transaction, request: Request) -> ModeBody:
    """Go back to the inherited mode, and get the old one."""
    return ModeBody(configuring.delete_mode(tx, scope_in(request), recursive=request.flag("recursive")))


@routes.add("GET", "/contexts", on_results("describe"), query={"contextPrefix": str} | PAGING, reply=list[str])
def list_contexts(tx: Transaction, request: Request) -> list[str]:
    """List contexts."""
    return page(request, (name for name in queries.contexts(tx) if name.startswith(request.text("contextPrefix"))))


@routes.add("DELETE", "/contexts/{name}", on_registry("delete"))
def delete_context(tx: Transaction, request: Request) -> None:
    """Delete an empty context. Its IDs stay used."""
    deleting.delete_context(tx, names.context_named(request.params["name"]))


def config_body(config: Config) -> ConfigBody:
    fields = {name: value for name, value in asdict(config).items() if value not in (None, "") and name != "scope"}
    if config.compatibility_level:
        fields["compatibility_level"] = common_level(config.compatibility_level)
    return ConfigBody(**fields)
