"""Administration's sections, and those for users, tokens, webhooks and settings. All act as the signed-in user."""

import time

from starlette.responses import Response

from schemary.api.security import NewToken, NewUser, NewWebhook
from schemary.client.security import SecurityClient
from schemary.console.pages import admin_access, admin_topics
from schemary.console.pages.admin_sections import done, sections, show
from schemary.console.rendering.listing import listing
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.registry.admin.live_settings import SETTINGS
from schemary.web.errors import BadRequest

pages = Pages([*admin_access.pages, *admin_topics.pages])

_LIFETIMES = {"30": "30 days", "90": "90 days", "365": "A year", "": "Never"}
_ABOUT = {
    "apicurio_v2_date_format": "Whether times in Apicurio's v2 API end in Z or, with legacy, in +0000.",
    "enable_schema_id_validation": "Which of a topic's validation settings gateways heed: "
    "Redpanda's and Confluent's, Redpanda's alone, or none.",
    "schema_registry_enable_authorization": "With false, everyone who signs in may use every subject, "
    "and what would have been refused is logged.",
}


@pages.get("/admin")
def start(visit: PageRequest) -> Response:
    return visit.redirect(sections(visit)[0][1])


@pages.get("/admin/users")
def users(visit: PageRequest) -> Response:
    return show(visit, "users", users=listing(SecurityClient(visit.own).users(), visit.query, lambda user: user.name))


@pages.post("/admin/users")
def create_user(visit: PageRequest) -> Response:
    form = visit.form
    user = SecurityClient(visit.own).create_user(NewUser(form.text("name"), _password(visit), form.flag("superuser")))
    return done(visit, "users", f"The user {user.name} is created.")


@pages.post("/admin/users/{name}/password")
def set_password(visit: PageRequest) -> Response:
    SecurityClient(visit.own).set_password(name := visit.params["name"], _password(visit))
    return done(visit, "" if name == visit.caller.principal else "users", f"The password of {name} is changed.")


@pages.post("/admin/users/{name}/delete")
def delete_user(visit: PageRequest) -> Response:
    SecurityClient(visit.own).delete_user(visit.params["name"])
    return done(visit, "users", f"The user {visit.params['name']} is deleted.")


@pages.get("/admin/tokens")
def tokens(visit: PageRequest) -> Response:
    return _tokens(visit, "tokens")


def _tokens(visit: PageRequest, template: str, secret: str | None = None) -> Response:
    found = listing(SecurityClient(visit.own).tokens(), visit.query, lambda t: f"{t.id} {t.user} {t.description}")
    return show(visit, "tokens", template, tokens=found, secret=secret, lifetimes=_LIFETIMES, now=time.time() * 1000)


@pages.post("/admin/tokens")
def create_token(visit: PageRequest) -> Response:
    form, days = visit.form, visit.form.integer("days")
    token = NewToken(form.text("user") or None, form.text("description"), days and days * 86400)
    return _tokens(visit, "token_list", SecurityClient(visit.own).create_token(token).token)


@pages.post("/admin/tokens/{id}/delete")
def revoke_token(visit: PageRequest) -> Response:
    SecurityClient(visit.own).revoke_token(visit.params["id"])
    return done(visit, "tokens", "The token is revoked.")


@pages.get("/admin/webhooks")
def webhooks(visit: PageRequest) -> Response:
    return _webhooks(visit, "webhooks")


def _webhooks(visit: PageRequest, template: str, secret: str | None = None) -> Response:
    found = listing(SecurityClient(visit.own).webhooks(), visit.query, lambda hook: f"{hook.name} {hook.origin}")
    return show(visit, "webhooks", template, webhooks=found, secret=secret)


@pages.post("/admin/webhooks")
def create_webhook(visit: PageRequest) -> Response:
    form = visit.form
    actions = ["incident."] if form.text("send") == "incidents" else form.text("actions").replace(",", " ").split()
    webhook = NewWebhook(form.text("name"), form.text("url"), actions, form.text("subject_prefix"))
    return _webhooks(visit, "webhook_list", SecurityClient(visit.own).create_webhook(webhook).secret)


@pages.post("/admin/webhooks/{name}/delete")
def delete_webhook(visit: PageRequest) -> Response:
    SecurityClient(visit.own).delete_webhook(visit.params["name"])
    return done(visit, "webhooks", f"The webhook {visit.params['name']} is deleted.")


@pages.get("/admin/settings")
def settings(visit: PageRequest) -> Response:
    return show(visit, "settings", values=SecurityClient(visit.own).settings(), choices=SETTINGS, about=_ABOUT)


@pages.post("/admin/settings/{name}")
def change_setting(visit: PageRequest) -> Response:
    value = SecurityClient(visit.own).change_setting(visit.params["name"], visit.form.text("value"))
    return done(visit, "settings", f"{visit.params['name']} is {str(value).lower()}.")


def _password(visit: PageRequest) -> str:
    if visit.form.exact("password") != visit.form.exact("again"):
        raise BadRequest("The two passwords differ.")
    return visit.form.exact("password")
