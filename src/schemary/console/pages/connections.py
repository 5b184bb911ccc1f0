"""Connections and their environments."""

from starlette.responses import Response

from schemary.console.forms import connections as connection_forms
from schemary.console.request import PageRequest
from schemary.console.routing import Pages, url
from schemary.errors import SchemaryError
from schemary.registry.errors import Forbidden
from schemary.registry.monitoring import connections
from schemary.registry.monitoring.connections import Connection, Endpoint, Environment, Part
from schemary.remotes import clients, probes
from schemary.remotes.probes import Outcome
from schemary.web.errors import BadRequest

pages = Pages()

ONE = "/connections/{connection}"
NEW = "/new-connection"


@pages.get("/connections")
def overview(visit: PageRequest) -> Response:
    may_add, may_arrange = visit.decide(lambda tx: (connections.may_add(tx), tx.may_admin("alter", "settings")))
    return visit.render(
        "connections/list.html", environments=_environments(visit), may_add=may_add, may_arrange=may_arrange
    )


@pages.get(ONE)
def one(visit: PageRequest) -> Response:
    return visit.render("connections/one.html", connection=visit.connection, auths=connection_forms.AUTHS)


@pages.get(NEW)
@pages.get(f"{ONE}/edit")
def edit(visit: PageRequest) -> Response:
    if not (saved := _saved(visit)) and not visit.decide(connections.may_add):
        raise Forbidden("Adding a connection needs the grant to manage connections.")
    return visit.render(
        "connections/form.html",
        saved=saved,
        blank=Endpoint(""),
        environments=_environments(visit),
        auths=connection_forms.AUTHS,
    )


@pages.post(NEW)
@pages.post(f"{ONE}/edit")
def save(visit: PageRequest) -> Response:
    saved, connection = _saved(visit), _draft(visit).connection
    if saved and saved.registry and not connection.registry:
        visit.form.required("reason", "To remove the registry, a reason")
    visit.decide(lambda tx: connections.save(tx, connection, replacing=saved))
    return visit.redirect(url("connections", connection.name), "The connection is saved.")


@pages.post(f"{NEW}/test")
@pages.post(f"{ONE}/edit/test")
def test_change(visit: PageRequest) -> Response:
    part = _part(visit)
    draft = _draft(visit, only=part)
    if part in draft.mixed:
        raise BadRequest("One secret is retyped and another is still stored. Retype them all to test, or save first.")
    return _tested(visit, draft.connection, part)


@pages.post(f"{ONE}/test")
def test_saved(visit: PageRequest) -> Response:
    return _tested(visit, visit.connection, _part(visit))


@pages.post(f"{NEW}/handshake")
@pages.post(f"{ONE}/edit/handshake")
def handshake(visit: PageRequest) -> Response:
    name, address = visit.params.get("connection") or visit.form.text("name"), visit.form.text("registry_address")
    if not address.lower().startswith("https://"):
        return Response("")
    try:
        visit.decide(lambda tx: connections.require(tx, "manage", name))
        ca = connection_forms.certificates(visit.form.text("registry_ca"), "CA certificate")
        outcome = probes.handshake(connection_forms.registry_url(address), ca)
    except SchemaryError as error:
        outcome = probes.could_not_run(str(error))
    return visit.render("connections/outcome.html", outcome=outcome)


@pages.post(f"{ONE}/remove")
def remove(visit: PageRequest) -> Response:
    visit.form.required("reason", "A reason")
    visit.decide(lambda tx: connections.remove(tx, visit.connection.name))
    return visit.redirect(url("connections"), f"The connection {visit.connection.name} is removed.")


@pages.post("/environments")
def save_environment(visit: PageRequest) -> Response:
    environment = Environment(visit.form.required("name", "A name"), visit.form.flag("insecure_tls"))
    visit.decide(lambda tx: connections.save_environment(tx, environment))
    return visit.redirect(url("connections"), f"The environment {environment.name} is saved.")


@pages.post("/environments/{name}/remove")
def remove_environment(visit: PageRequest) -> Response:
    visit.decide(lambda tx: connections.remove_environment(tx, visit.params["name"]))
    return visit.redirect(url("connections"), "The environment is removed.")


def _environments(visit: PageRequest) -> list[Environment]:
    return visit.decide(lambda tx: list(connections.environments(tx.state).values()))


def _saved(visit: PageRequest) -> Connection | None:
    """The connection that is being edited, unless the form is for a new one."""
    if "connection" not in visit.params:
        return None
    visit.require("manage")
    return visit.connection


def _draft(visit: PageRequest, *, only: Part | None = None) -> connection_forms.Draft:
    saved, vault = _saved(visit), visit.services.vault
    name = saved.name if saved else visit.form.required("name", "A name")
    visit.decide(lambda tx: connections.require(tx, "manage", name))
    draft = connection_forms.draft(visit.form, name, saved, vault, only=only)
    visit.decide(lambda tx: connections.check(tx, draft.connection))
    clients.check_usable(draft.connection, vault)
    return draft


def _part(visit: PageRequest) -> Part:
    return "cluster" if visit.form.text("part") == "cluster" else "registry"


def _tested(visit: PageRequest, connection: Connection, part: Part) -> Response:
    vault = visit.services.vault
    try:
        if part == "cluster":
            outcome = probes.try_cluster(clients.kafka_settings(connection, vault))
        else:
            with visit.own if connection.own_registry else clients.registry_client(connection, vault) as client:
                outcome = probes.try_registry(client)
    except SchemaryError as error:
        outcome = Outcome("bad", "The test failed", str(error))
    return visit.render("connections/outcome.html", outcome=outcome)
