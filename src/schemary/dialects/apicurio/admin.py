"""Export and import, settings, and what describes the server and the caller."""

import asyncio
from functools import partial
from importlib.metadata import version
from urllib.parse import urlencode

from schemary.api.apicurio import (
    V2,
    V3,
    ZIP,
    ConfigurationProperty,
    DownloadRef,
    Named,
    SystemInfo,
    TextValue,
    UserInfo,
)
from schemary.dialects.apicurio.packing import zip_of
from schemary.dialects.apicurio.requests import context_in, context_path
from schemary.dialects.apicurio.unpacking import snapshot_of
from schemary.formats.table import FORMATS
from schemary.model.errors import Invalid
from schemary.registry import live_settings
from schemary.registry.apicurio import catalog, importing, snapshot
from schemary.registry.apicurio.import_parsing import already_here, readings_of
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.web.replies import JSON, Reply
from schemary.web.request import Request
from schemary.web.routes import OPEN, SIGNED_IN, Routes, on_admin

PROPERTIES = "/admin/config/properties"
PROPERTY = PROPERTIES + "/{name}"
ROLE_MAPPINGS = "/admin/roleMappings", "/admin/roleMappings/{principalId}"

# Scripts turn these on before they delete or edit. Here that is always possible, and grants decide who may.
_ALWAYS_ON = (
    "apicurio.rest.deletion.artifact.enabled",
    "apicurio.rest.deletion.artifact-version.enabled",
    "apicurio.rest.mutability.artifact-version-content.enabled",
    "registry.rest.artifact.deletion.enabled",
)

_EXPORT_QUERY = {"groupId": str, "forBrowser": bool}
_IMPORT_QUERY = {"requireEmptyRegistry": bool, "skipContractRules": bool}

routes = Routes()


def routes_of(generation: int) -> Routes:
    own = Routes(routes)

    @own.add("GET", "/admin/export", on_admin("read", "backups"), query=_EXPORT_QUERY, reply=bytes)
    async def export(tx: Transaction, request: Request) -> Reply:
        """Get the context, or one group of it, as Apicurio's zip.

        With `forBrowser`, or with `Accept: application/json` as the SDKs send, the reply is a link to the zip.
        """
        group = request.text("groupId") or None
        if request.flag("forBrowser") or request.header("accept") == JSON:
            path = f"{context_path(request)}{V3 if generation == 3 else V2}/admin/export"
            return Reply.json(DownloadRef("export", f"{path}?{urlencode({'groupId': group})}" if group else path))
        take = partial(snapshot.take, context=context_in(request), only_group=group)
        taken = await request.node.run_offloaded(*importing.as_administrator(tx.caller, "read", take))
        data = await asyncio.to_thread(zip_of, taken, generation, catalog.stamp(tx))
        return Reply(data, ZIP, headers={"Content-Disposition": 'attachment; filename="registry-export.zip"'})

    @own.add("POST", "/admin/import", on_admin("write", "backups"), query=_IMPORT_QUERY, body=bytes)
    async def import_archive(tx: Transaction, request: Request) -> None:
        """Import Apicurio's zip, in either layout: all of it or nothing.

        IDs are kept unless X-Registry-Preserve-GlobalId or X-Registry-Preserve-ContentId is false.
        """
        options = importing.Options(
            request.header("x-registry-preserve-globalid").lower() != "false",
            request.header("x-registry-preserve-contentid").lower() != "false",
            request.text("requireEmptyRegistry", str(generation == 3)).lower() == "true",
            request.flag("skipContractRules"),
        )
        given = await asyncio.to_thread(snapshot_of, request.body)
        look = partial(already_here, snapshot=given, context=context_in(request))
        here = await request.node.run(*importing.as_administrator(tx.caller, "write", look))
        readings = await readings_of(request.node.workers, given, here)
        decide = await asyncio.to_thread(importing.Import, given, readings, context_in(request), options)
        await request.node.run_offloaded(*importing.as_administrator(tx.caller, "write", decide), reason=tx.reason)

    return own


@routes.add("GET", ("/admin/artifactTypes", "/admin/config/artifactTypes"), OPEN, reply=list[Named], freshness="none")
def list_types(tx: Transaction, request: Request) -> list[Named]:
    """List the artifact types."""
    return [Named(name) for name in FORMATS]


@routes.add("GET", "/system/info", SIGNED_IN, reply=SystemInfo)
def system_info(tx: Transaction, request: Request) -> SystemInfo:
    """Get the server's name and version."""
    return SystemInfo("Schemary", "A schema registry that speaks Apicurio's API.", version("schemary"))


@routes.add("GET", "/system/limits", SIGNED_IN, reply=dict[str, int])
def limits(tx: Transaction, request: Request) -> dict[str, int]:
    """Get Apicurio's quotas, of which Schemary has none."""
    return {}


@routes.add("GET", "/users/me", SIGNED_IN, reply=UserInfo)
def current_user(tx: Transaction, request: Request) -> UserInfo:
    """Get the caller, with the roles that its grants on the whole registry amount to."""
    name = tx.caller.principal
    return UserInfo(name, name, tx.caller.unrestricted, tx.may("write"), tx.may("read"))


@routes.add("GET", PROPERTIES, on_admin("describe", "settings"), reply=list[ConfigurationProperty])
def list_properties(tx: Transaction, request: Request) -> list[ConfigurationProperty]:
    """List the settings that can change while the registry runs."""
    return [_property(tx, name) for name in (*_ALWAYS_ON, *live_settings.SETTINGS)]


@routes.add("GET", PROPERTY, on_admin("describe", "settings"), reply=ConfigurationProperty)
def get_property(tx: Transaction, request: Request) -> ConfigurationProperty:
    """Get a setting."""
    return _property(tx, request.params["name"])


@routes.add("PUT", PROPERTY, on_admin("alter", "settings"), body=TextValue)
def set_property(tx: Transaction, request: Request) -> None:
    """Change a setting."""
    name, value = request.params["name"], request.json(TextValue).value
    if name not in _ALWAYS_ON:
        live_settings.change(tx, name, value)
    elif value.lower() != "true":
        raise Invalid(f"{name} can only be true. Use access rules to say who may delete or write.")


@routes.add("DELETE", PROPERTY, on_admin("alter", "settings"))
def reset_property(tx: Transaction, request: Request) -> None:
    """Go back to a setting's default."""
    if (name := _property(tx, request.params["name"]).name) not in _ALWAYS_ON:
        live_settings.change(tx, name, live_settings.SETTINGS[name].values[0])


def no_role_mappings(tx: Transaction, request: Request) -> None:
    """Always refused: access is granted at /security/acls."""
    raise Conflict("Role mappings are not used here. Grant access with the rules at /security/acls.")


for method in ("GET", "POST", "PUT", "DELETE"):
    routes.add(method, ROLE_MAPPINGS, SIGNED_IN)(no_role_mappings)


def _property(tx: Transaction, name: str) -> ConfigurationProperty:
    value = name in _ALWAYS_ON or live_settings.setting(tx.state, name)
    choices = (True,) if name in _ALWAYS_ON else live_settings.SETTINGS[name].values
    kind = "java.lang.Boolean" if isinstance(value, bool) else "java.lang.String"
    return ConfigurationProperty(
        name, str(value).lower(), kind, name, f"It can be {' or '.join(map(str, choices)).lower()}."
    )
