"""Administration's sections, and those for users, tokens, webhooks and settings. All act as the signed-in user."""

import time

from starlette.responses import Response

from schemary.api.security import NewToken, NewUser, NewWebhook
from schemary.client.security import SecurityClient
from schemary.console.forms.revisions import unless_changed
from schemary.console.pages import admin_access, admin_exporters, admin_keys, admin_topics
from schemary.console.pages.admin_sections import done, sections, show
from schemary.console.rendering.listing import listing
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.registry.live_settings import SETTINGS, setting
from schemary.web.errors import BadRequest

pages = Pages([*admin_access.pages, *admin_exporters.pages, *admin_keys.pages, *admin_topics.pages])

_LIFETIMES = {"30": "30 days", "90": "90 days", "365": "A year", "": "Never"}
_ABOUT = {
    "apicurio.rest.deletion.group.enabled": "With true, one call can erase a group that Apicurio's API filled.",
    "apicurio_v2_date_format": "Whether times in Apicurio's v2 API end in Z or, with legacy, in +0000.",
    "enable_schema_id_validation": "Which of a topic's validation settings gateways heed: "
    "Redpanda's and Confluent's, Redpanda's alone, or none.",
    "freeze_writes": "With true, every change is refused, in every context and whatever the modes say.",
    "schema_registry_enable_authorization": "With false, everyone who signs in may use every subject, "
    "and what would have been refused is logged.",
}


@pages.get("/admin")
def start(request: PageRequest) -> Response:
    return request.redirect(sections(request)[0][1])


@pages.get("/admin/users")
def users(request: PageRequest) -> Response:
    client = SecurityClient(request.local_client)
    found = listing(client.users(), request.query, lambda user: user.name)
    # None if the user may not know.
    roles = client.roles() if request.decide(lambda tx: tx.may_admin("describe", "acls")) else None
    return show(request, "users", users=found, roles=roles)


@pages.post("/admin/users")
def create_user(request: PageRequest) -> Response:
    form = request.form
    user = SecurityClient(request.local_client).create_user(
        NewUser(form.text("name"), _password(request), form.flag("superuser"))
    )
    return done(request, "users", f"The user {user.name} is created.")


@pages.post("/admin/users/{name}/password")
def set_password(request: PageRequest) -> Response:
    name, current = request.params["name"], request.form.exact("current") or None
    SecurityClient(request.local_client).set_password(name, _password(request), current)
    return done(request, "" if name == request.caller.principal else "users", f"The password of {name} is changed.")


@pages.post("/admin/users/{name}/delete")
def delete_user(request: PageRequest) -> Response:
    SecurityClient(request.local_client).delete_user(request.params["name"])
    return done(request, "users", f"The user {request.params['name']} is deleted.")


@pages.get("/admin/tokens")
def tokens(request: PageRequest) -> Response:
    return _tokens(request, "tokens")


def _tokens(request: PageRequest, template: str, secret: str | None = None) -> Response:
    found = listing(
        SecurityClient(request.local_client).tokens(), request.query, lambda t: f"{t.id} {t.user} {t.description}"
    )
    return show(request, "tokens", template, tokens=found, secret=secret, lifetimes=_LIFETIMES, now=time.time() * 1000)


@pages.post("/admin/tokens")
def create_token(request: PageRequest) -> Response:
    form, days = request.form, request.form.integer("days")
    token = NewToken(form.text("user") or None, form.text("description"), days and days * 86400)
    return _tokens(request, "token_list", SecurityClient(request.local_client).create_token(token).token)


@pages.post("/admin/tokens/{id}/delete")
def revoke_token(request: PageRequest) -> Response:
    SecurityClient(request.local_client).revoke_token(request.params["id"])
    return done(request, "tokens", "The token is revoked.")


@pages.get("/admin/webhooks")
def webhooks(request: PageRequest) -> Response:
    return _webhooks(request, "webhooks")


def _webhooks(request: PageRequest, template: str, secret: str | None = None) -> Response:
    found = listing(
        SecurityClient(request.local_client).webhooks(), request.query, lambda hook: f"{hook.name} {hook.origin}"
    )
    return show(request, "webhooks", template, webhooks=found, secret=secret)


@pages.post("/admin/webhooks")
def create_webhook(request: PageRequest) -> Response:
    form = request.form
    actions = ["incident."] if form.text("send") == "incidents" else form.text("actions").replace(",", " ").split()
    webhook = NewWebhook(form.text("name"), form.text("url"), actions, form.text("subject_prefix"))
    return _webhooks(request, "webhook_list", SecurityClient(request.local_client).create_webhook(webhook).secret)


@pages.post("/admin/webhooks/{name}/delete")
def delete_webhook(request: PageRequest) -> Response:
    SecurityClient(request.local_client).delete_webhook(request.params["name"])
    return done(request, "webhooks", f"The webhook {request.params['name']} is deleted.")


@pages.get("/admin/settings")
def settings(request: PageRequest) -> Response:
    return show(
        request, "settings", values=SecurityClient(request.local_client).settings(), choices=SETTINGS, about=_ABOUT
    )


@pages.post("/admin/settings/{name}")
def change_setting(request: PageRequest) -> Response:
    name = request.params["name"]
    with unless_changed(request.form, "The setting", lambda tx: {"value": setting(tx.state, name)}):
        value = SecurityClient(request.local_client).change_setting(name, request.form.text("value"))
    return done(request, "settings", f"{name} is {str(value).lower()}.")


def _password(request: PageRequest) -> str:
    if request.form.exact("password") != request.form.exact("again"):
        raise BadRequest("The two passwords differ.")
    return request.form.exact("password")
