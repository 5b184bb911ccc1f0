"""A registry's settings, and changes to the settings of any scope."""

from starlette.responses import Response

from schemary.client.errors import NotFound
from schemary.console.backends.choice import catalog_of, catalog_to_change
from schemary.console.forms import settings as setting_forms
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.model import names
from schemary.registry.errors import Forbidden

pages = Pages()

SETTINGS = "/c/{connection}/settings"


@pages.get(SETTINGS)
def settings(visit: PageRequest) -> Response:
    catalog, scope = catalog_of(visit), _scope(visit.query.text("scope"))
    try:
        contexts = [name for name in visit.registry.contexts() if name != names.DEFAULT_CONTEXT]
    except NotFound:
        contexts = []
    scopes = [("", "The registry"), *((names.qualify(name), f"Context {name}") for name in contexts)]
    if visit.connection.own_registry:
        scopes.append((names.GLOBAL_SCOPE, "Every context"))
    if scope not in dict(scopes):
        scopes.append((scope, scope))
    return visit.render(
        "settings.html", scopes=scopes, **setting_forms.shown(visit, catalog, scope, catalog.in_force(scope))
    )


@pages.post(f"{SETTINGS}/level")
def set_level(visit: PageRequest) -> Response:
    catalog, scope = catalog_to_change(visit), _scope(visit.form.exact("scope"))
    level = None if visit.form.flag("revert") else visit.form.required("level", "A level")
    with catalog.recorded("config.set", scope, change := {"compatibility_level": level}):
        catalog.configure(scope, change)
    return _back(visit, scope, f"The level is now {level or 'inherited'}.")


@pages.post(f"{SETTINGS}/mode")
def set_mode(visit: PageRequest) -> Response:
    catalog, scope = catalog_to_change(visit), _scope(visit.form.exact("scope"))
    mode = None if visit.form.flag("revert") else visit.form.required("mode", "A mode")
    with catalog.recorded("mode.set" if mode else "mode.delete", scope, {"mode": mode}):
        if mode:
            # Unforced, entering IMPORT would erase the soft-deleted subjects in the scope.
            visit.registry.set_mode(scope or None, mode, force=mode == "IMPORT")
        else:
            visit.registry.delete_mode(scope or None)
    return _back(visit, scope, f"The mode is now {mode or 'inherited'}.")


@pages.post(f"{SETTINGS}/others")
def set_others(visit: PageRequest) -> Response:
    catalog, scope = catalog_to_change(visit), _scope(visit.form.exact("scope"))
    if (in_force := catalog.in_force(scope)) is None:
        raise Forbidden("You may not see these settings.")
    if changes := setting_forms.changes(visit, scope, in_force.own):
        # Metadata and rules may hold secrets.
        plain = {name: value if isinstance(value, str | bool | None) else "changed" for name, value in changes.items()}
        with catalog.recorded("config.set", scope, plain):
            catalog.configure(scope, changes)
    return _back(visit, scope, "The settings are saved." if changes else "Nothing was changed.")


def _scope(text: str) -> str:
    return names.checked_scope(names.within(names.DEFAULT_CONTEXT, text))


def _back(visit: PageRequest, scope: str, notice: str) -> Response:
    page = visit.link("subjects", scope, "settings") if names.is_subject(scope) else visit.link("settings", scope=scope)
    return visit.redirect(page, notice)
