"""Connections and their environments."""

from starlette.responses import Response

from schemary.api.connections import ConnectionBody, ConnectionTest, ConnectionTestResult, EndpointBody, TlsTest
from schemary.client.connections import ConnectionsClient
from schemary.client.errors import Refused
from schemary.console.forms.connections import settings_from
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.model.connections import AUTHS, Part
from schemary.registry.errors import Forbidden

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
    send = client.update if saved else client.create
    connection = send(_name(request), settings)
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
def save_environment(request: PageRequest) -> Response:
    name = request.form.required("name", "A name")
    _client(request).set_environment(name, insecure_tls=request.form.flag("insecure_tls"))
    return request.redirect(url("connections"), f"The environment {name} is saved.")


@pages.post("/environments/{name}/remove")
def remove_environment(request: PageRequest) -> Response:
    _client(request).delete_environment(request.params["name"])
    return request.redirect(url("connections"), "The environment is removed.")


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
