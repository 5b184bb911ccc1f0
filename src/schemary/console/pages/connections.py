"""Connections and their environments."""

from starlette.responses import Response

from schemary.api.connections import ConnectionBody, ConnectionTest, ConnectionTestResult, EndpointBody, TlsTest
from schemary.client.connections import ConnectionsClient
from schemary.client.errors import Refused
from schemary.console.forms.connections import settings_from
from schemary.console.forms.revisions import only_if, require_unchanged, unless_changed
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.model.connections import AUTHS, Part
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, Forbidden, NotFound
from schemary.registry.monitoring import connections

pages = Pages()

ONE = "/connections/{connection}"
NEW = "/new-connection"
_TONES = {"passed": "ok", "failed": "bad", "no_answer": "warn", "not_run": "info"}


@pages.get("/connections")
def overview(request: PageRequest) -> Response:
    listed, environments = _client(request).connections(), _client(request).environments()
    return request.render(
        "connections/list.html",
        connections=listed.connections,
        may_add=listed.may_create,
        environments=environments.environments,
        may_change_environments=environments.may_change,
    )


@pages.get(ONE)
def one(request: PageRequest) -> Response:
    connection = _client(request).connection(request.params["connection"])
    return request.render("connections/one.html", connection=connection, auths=AUTHS)


@pages.get(NEW)
@pages.get(f"{ONE}/edit")
def edit(request: PageRequest) -> Response:
    saved = _saved(request)
    if not (saved or _client(request).connections().may_create):
        raise Forbidden("Adding a connection needs the grant to manage connections.")
    environments = _client(request).environments().environments
    return request.render(
        "connections/form.html", saved=saved, blank=EndpointBody(""), environments=environments, auths=AUTHS
    )


@pages.post(NEW)
@pages.post(f"{ONE}/edit")
def save(request: PageRequest) -> Response:
    client, saved, settings = _client(request), _saved(request), settings_from(request.form)
    if saved and saved.registry and not settings.registry:
        request.form.required("reason", "To remove the registry, a reason")
    name = _name(request)
    if saved:
        # Early too, since the newer change may be why the form lacks a secret.
        require_unchanged(request.form, {"connection": request.connection}, "The connection has been changed")
    with unless_changed(
        request.form, "The connection", lambda tx: {"connection": connections.every(tx.state).get(name)}
    ):
        connection = client.update(name, settings) if saved else client.create(name, settings)
    return request.redirect(url("connections", connection.name), "The connection is saved.")


@pages.post(f"{NEW}/test")
@pages.post(f"{ONE}/edit/test")
def test_unsaved(request: PageRequest) -> Response:
    editing = "connection" in request.params
    test = ConnectionTest(_name(request), settings_from(request.form), _part(request), stored_secrets=editing)
    return _show(request, _client(request).test_unsaved(test))


@pages.post(f"{ONE}/test")
def test_saved(request: PageRequest) -> Response:
    return _show(request, _client(request).test_saved(request.params["connection"], _part(request)))


@pages.post(f"{NEW}/handshake")
@pages.post(f"{ONE}/edit/handshake")
def test_tls(request: PageRequest) -> Response:
    form = request.form
    address = form.text("registry_address")
    if not address.lower().startswith("https://"):
        return Response("")
    test = TlsTest(request.params.get("connection") or form.text("name"), address, form.text("registry_ca"))
    try:
        result = _client(request).test_tls(test)
    except Refused as error:
        result = ConnectionTestResult("not_run", "Check could not run", str(error))
    return _show(request, result)


@pages.post(f"{ONE}/remove")
def remove(request: PageRequest) -> Response:
    request.form.required("reason", "A reason")
    _client(request).delete(request.params["connection"])
    return request.redirect(url("connections"), f"The connection {request.params['connection']} is removed.")


@pages.post("/environments")
def create_environment(request: PageRequest) -> Response:
    name = request.form.required("name", "A name")

    def require_new(tx: Transaction) -> None:
        if name in connections.environments(tx.state):
            raise Conflict(f"The environment '{name}' already exists. To edit it, choose Change in its row.")

    with only_if(require_new):
        return _set_environment(request, name)


@pages.post("/environments/{name}")
def change_environment(request: PageRequest) -> Response:
    name = request.params["name"]

    def current(tx: Transaction) -> dict[str, bool]:
        if (environment := connections.environments(tx.state).get(name)) is None:
            raise NotFound(f"The environment '{name}' has been removed.")
        return {"insecure_tls": environment.insecure_tls}

    with unless_changed(request.form, "The environment", current):
        return _set_environment(request, name)


@pages.post("/environments/{name}/remove")
def remove_environment(request: PageRequest) -> Response:
    _client(request).delete_environment(request.params["name"])
    return request.redirect(url("connections"), "The environment is removed.")


def _set_environment(request: PageRequest, name: str) -> Response:
    _client(request).set_environment(name, insecure_tls=request.form.flag("insecure_tls"))
    return request.redirect(url("connections"), f"The environment {name} is saved.")


def _client(request: PageRequest) -> ConnectionsClient:
    return ConnectionsClient(request.local_client)


def _name(request: PageRequest) -> str:
    return request.params.get("connection") or request.form.required("name", "A name")


def _saved(request: PageRequest) -> ConnectionBody | None:
    """The connection that is being edited, unless the form is for a new one."""
    if "connection" not in request.params:
        return None
    request.require("manage")
    return _client(request).connection(request.params["connection"])


def _part(request: PageRequest) -> Part:
    return "cluster" if request.form.text("part") == "cluster" else "registry"


def _show(request: PageRequest, result: ConnectionTestResult) -> Response:
    return request.render("connections/test_result.html", result=result, tone=_TONES[result.outcome])
