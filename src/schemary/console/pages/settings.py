"""A registry's settings, and changes to the settings of any scope."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.responses import Response

from schemary.client.errors import NotFound
from schemary.client.severities import set_severities
from schemary.console.backends.interface import EffectiveSettings
from schemary.console.backends.local import effective_settings_in
from schemary.console.backends.selection import backend_of, backend_to_change
from schemary.console.forms import settings as setting_forms
from schemary.console.forms.revisions import Values, only_if, require_unchanged
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.model import names
from schemary.model.secrets import for_audit
from schemary.registry.errors import Forbidden
from schemary.web.errors import BadRequest

pages = Pages()

SETTINGS = "/c/{connection}/settings"


@pages.get(SETTINGS)
def settings(request: PageRequest) -> Response:
    backend, scope = backend_of(request), _scope(request.query.text("scope"))
    try:
        contexts = [name for name in request.registry.contexts() if name != names.DEFAULT_CONTEXT]
    except NotFound:
        contexts = []
    scopes = [("", "The registry"), *((names.qualify(name), f"Context {name}") for name in contexts)]
    if request.connection.own_registry:
        scopes.append((names.GLOBAL_SCOPE, "Every context"))
    if scope not in dict(scopes):
        scopes.append((scope, scope))
    return request.render(
        "settings.html",
        scopes=scopes,
        **setting_forms.shown(request, backend, scope, backend.effective_settings(scope)),
    )


@pages.post(f"{SETTINGS}/level")
def set_level(request: PageRequest) -> Response:
    backend, scope = backend_to_change(request), _scope(request.form.exact("scope"))
    level = None if request.form.flag("revert") else request.form.required("level", "A level")
    change = {"compatibility_level": level}
    with (
        _unless_changed(request, scope, "The level", lambda now: {"level": now.level.value}),
        backend.recorded("config.set", scope, change),
    ):
        backend.configure(scope, change)
    return _back(request, scope, f"The level is now {level or 'inherited'}.")


@pages.post(f"{SETTINGS}/mode")
def set_mode(request: PageRequest) -> Response:
    backend, scope = backend_to_change(request), _scope(request.form.exact("scope"))
    mode = None if request.form.flag("revert") else request.form.required("mode", "A mode")
    with (
        _unless_changed(request, scope, "The mode", lambda now: {"mode": now.mode.value}),
        backend.recorded("mode.set" if mode else "mode.delete", scope, {"mode": mode}),
    ):
        if mode:
            # Unforced, Confluent would erase the soft-deleted subjects in the scope.
            request.registry.set_mode(scope or None, mode, force=mode == "IMPORT")
        else:
            request.registry.delete_mode(scope or None)
    return _back(request, scope, f"The mode is now {mode or 'inherited'}.")


@pages.post(f"{SETTINGS}/others")
def set_others(request: PageRequest) -> Response:
    backend, scope = backend_to_change(request), _scope(request.form.exact("scope"))
    if (effective_settings := backend.effective_settings(scope)) is None:
        raise Forbidden("You may not see these settings.")
    edited = setting_forms.edited(request, scope, effective_settings.overrides)
    changes = setting_forms.changes(request.form, edited, effective_settings.overrides)

    def current(now: EffectiveSettings) -> Values:
        return {name: setting_forms.as_shown(now.overrides.get(name)) for name in changes}

    if changes:
        with (
            _unless_changed(request, scope, "A setting that you edited", current),
            backend.recorded("config.set", scope, for_audit(changes)),
        ):
            backend.configure(scope, changes)
    return _back(request, scope, "The settings are saved." if changes else "Nothing was changed.")


@pages.post(f"{SETTINGS}/severity")
def set_severity(request: PageRequest) -> Response:
    backend_to_change(request)
    if not request.connection.own_registry:
        raise BadRequest("Severities can be set here only for this registry.")
    scope, reverted = _scope(request.form.exact("scope")), request.form.text("revert")
    kind = reverted or request.form.required("kind", "A kind of finding")
    severity = None if reverted else request.form.required("severity", "A severity")
    set_severities(request.registry, scope, {kind: severity})
    return _back(request, scope, f"The severity of {kind.upper()} is now {severity or 'inherited'}.")


@contextmanager
def _unless_changed(
    request: PageRequest, scope: str, what: str, current: Callable[[EffectiveSettings], Values]
) -> Iterator[None]:
    def check(now: EffectiveSettings | None) -> None:
        if now:
            require_unchanged(request.form, current(now), f"{what} has been changed")

    if request.connection.own_registry:
        with only_if(lambda tx: check(effective_settings_in(tx, scope))):
            yield
    else:
        # Confluent's API has no conditional write.
        check(backend_of(request).effective_settings(scope))
        yield


def _scope(text: str) -> str:
    return names.checked_scope(names.canonical(text))


def _back(request: PageRequest, scope: str, notice: str) -> Response:
    page = (
        request.link("subjects", scope, "settings")
        if names.is_subject(scope)
        else request.link("settings", scope=scope)
    )
    return request.redirect(page, notice)
