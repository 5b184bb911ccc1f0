"""Connections and their environments."""

from starlette.responses import Response

from schemary.console.forms import connections as connection_forms
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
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
def overview(request: PageRequest) -> Response:
    may_add, may_arrange = request.decide(lambda tx: (connections.may_add(tx), tx.may_admin("alter", "settings")))
    return request.render(
        "connections/list.html", environments=_environments(request), may_add=may_add, may_arrange=may_arrange
    )


@pages.get(ONE)
def one(request: PageRequest) -> Response:
    return request.render("connections/one.html", connection=request.connection, auths=connection_forms.AUTHS)


@pages.get(NEW)
@pages.get(f"{ONE}/edit")
def edit(request: PageRequest) -> Response:
    if not (saved := _saved(request)) and not request.decide(connections.may_add):
        raise Forbidden("Adding a connection needs the grant to manage connections.")
    return request.render(
        "connections/form.html",
        saved=saved,
        blank=Endpoint(""),
        environments=_environments(request),
        auths=connection_forms.AUTHS,
    )


@pages.post(NEW)
@pages.post(f"{ONE}/edit")
def save(request: PageRequest) -> Response:
    saved, connection = _saved(request), _draft(request).connection
    if saved and saved.registry and not connection.registry:
        request.form.required("reason", "To remove the registry, a reason")
    request.decide(lambda tx: connections.save(tx, connection, replacing=saved))
    return request.redirect(url("connections", connection.name), "The connection is saved.")


@pages.post(f"{NEW}/test")
@pages.post(f"{ONE}/edit/test")
def test_change(request: PageRequest) -> Response:
    part = _part(request)
    draft = _draft(request, only=part)
    if part in draft.mixed:
        raise BadRequest("One secret is retyped and another is still stored. Retype them all to test, or save first.")
    return _tested(request, draft.connection, part)


@pages.post(f"{ONE}/test")
def test_saved(request: PageRequest) -> Response:
    return _tested(request, request.connection, _part(request))


@pages.post(f"{NEW}/handshake")
@pages.post(f"{ONE}/edit/handshake")
def handshake(request: PageRequest) -> Response:
    name, address = request.params.get("connection") or request.form.text("name"), request.form.text("registry_address")
    if not address.lower().startswith("https://"):
        return Response("")
    try:
        request.decide(lambda tx: connections.require(tx, "manage", name))
        ca = connection_forms.certificates(request.form.text("registry_ca"), "CA certificate")
        outcome = probes.handshake(connection_forms.registry_url(address), ca)
    except SchemaryError as error:
        outcome = probes.could_not_run(str(error))
    return request.render("connections/outcome.html", outcome=outcome)


@pages.post(f"{ONE}/remove")
def remove(request: PageRequest) -> Response:
    request.form.required("reason", "A reason")
    request.decide(lambda tx: connections.remove(tx, request.connection.name))
    return request.redirect(url("connections"), f"The connection {request.connection.name} is removed.")


@pages.post("/environments")
def save_environment(request: PageRequest) -> Response:
    environment = Environment(request.form.required("name", "A name"), request.form.flag("insecure_tls"))
    request.decide(lambda tx: connections.save_environment(tx, environment))
    return request.redirect(url("connections"), f"The environment {environment.name} is saved.")


@pages.post("/environments/{name}/remove")
def remove_environment(request: PageRequest) -> Response:
    request.decide(lambda tx: connections.remove_environment(tx, request.params["name"]))
    return request.redirect(url("connections"), "The environment is removed.")


def _environments(request: PageRequest) -> list[Environment]:
    return request.decide(lambda tx: list(connections.environments(tx.state).values()))


def _saved(request: PageRequest) -> Connection | None:
    """The connection that is being edited, unless the form is for a new one."""
    if "connection" not in request.params:
        return None
    request.require("manage")
    return request.connection


def _draft(request: PageRequest, *, only: Part | None = None) -> connection_forms.Draft:
    saved, vault = _saved(request), request.services.vault
    name = saved.name if saved else request.form.required("name", "A name")
    request.decide(lambda tx: connections.require(tx, "manage", name))
    draft = connection_forms.draft(request.form, name, saved, vault, only=only)
    request.decide(lambda tx: connections.check(tx, draft.connection))
    clients.check_usable(draft.connection, vault)
    return draft


def _part(request: PageRequest) -> Part:
    return "cluster" if request.form.text("part") == "cluster" else "registry"


def _tested(request: PageRequest, connection: Connection, part: Part) -> Response:
    vault = request.services.vault
    try:
        if part == "cluster":
            outcome = probes.try_cluster(clients.kafka_settings(connection, vault))
        else:
            with (
                request.local_client
                if connection.own_registry
                else clients.registry_client(connection, vault) as client
            ):
                outcome = probes.try_registry(client)
    except SchemaryError as error:
        outcome = Outcome("bad", "The test failed", str(error))
    return request.render("connections/outcome.html", outcome=outcome)
