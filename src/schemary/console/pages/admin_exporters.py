"""Exporters: how each is doing, and the form that creates or changes one."""

from starlette.responses import Response

from schemary.api import exporters as keys
from schemary.api.exporters import ExporterBody
from schemary.client.exporters import ExportersClient
from schemary.console.forms.fields import Fields
from schemary.console.forms.revisions import unless_changed
from schemary.console.pages.admin_sections import done, show
from schemary.console.rendering.listing import listing
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.model.connections import AUTHS
from schemary.registry.exporters import lifecycle
from schemary.web.errors import BadRequest

pages = Pages()

_CREDENTIALS = (keys.USER_INFO, keys.TOKEN, keys.CERTIFICATE, keys.KEY, keys.PASSPHRASE)


@pages.get("/admin/exporters")
def exporters(request: PageRequest) -> Response:
    client = ExportersClient(request.local_client)
    rows = [(client.get(name), client.status(name)) for name in client.names()]
    return show(request, "exporters", exporters=listing(rows, request.query, lambda row: row[1].name), keys=keys)


@pages.get("/admin/new-exporter")
def new(request: PageRequest) -> Response:
    request.decide(lambda tx: tx.require_admin("describe", "exporters"))
    return _form(request, ExporterBody(subjects=["*"]), running=False)


@pages.get("/admin/exporters/{exporter}")
def edit(request: PageRequest) -> Response:
    client, name = ExportersClient(request.local_client), request.params["exporter"]
    return _form(request, client.get(name), running=client.status(name).state != "PAUSED")


@pages.post("/admin/new-exporter")
def create(request: PageRequest) -> Response:
    name = request.form.text("name")
    ExportersClient(request.local_client).create(_body(name, request.form))
    return done(request, "exporters", f"The exporter {name} is starting.")


@pages.post("/admin/exporters/{exporter}")
def save(request: PageRequest) -> Response:
    name, form = request.params["exporter"], request.form
    with unless_changed(
        form, "The exporter", lambda tx: {"exporter": lifecycle.described(lifecycle.named(tx, name)[0])}
    ):
        ExportersClient(request.local_client).update(name, _body(name, form))
    return done(request, "exporters", f"The exporter {name} is saved. It is still paused.")


@pages.post("/admin/exporters/{exporter}/pause")
def pause(request: PageRequest) -> Response:
    ExportersClient(request.local_client).command(request.params["exporter"], "pause")
    return done(request, "exporters", f"The exporter {request.params['exporter']} is paused.")


@pages.post("/admin/exporters/{exporter}/resume")
def resume(request: PageRequest) -> Response:
    client, name = ExportersClient(request.local_client), request.params["exporter"]
    if request.form.flag("reset"):
        client.command(name, "reset")
    client.command(name, "resume")
    return done(request, "exporters", f"The exporter {name} is starting.")


@pages.post("/admin/exporters/{exporter}/delete")
def delete(request: PageRequest) -> Response:
    ExportersClient(request.local_client).delete(request.params["exporter"])
    return done(request, "exporters", f"The exporter {request.params['exporter']} is deleted.")


def _form(request: PageRequest, exporter: ExporterBody, *, running: bool) -> Response:
    values = {"exporter": exporter, "running": running, "keys": keys, "auths": AUTHS["registry"]}
    return show(request, "exporters", "exporter", **values)


def _body(name: str, form: Fields) -> ExporterBody:
    subjects = [
        line.strip() for line in form.required("subjects", "A subject or a pattern").split("\n") if line.strip()
    ]
    config = {
        keys.URL: form.required("url", "The target's URL"),
        keys.CA: form.text("ca"),
        keys.PERMANENT_DELETES: "true" if form.flag("permanent_deletes") else "",
    }
    if (auth := form.text("auth", "none")) != "stored":
        config |= dict.fromkeys(_CREDENTIALS, "") | _credentials(auth, form)
    context_type = form.text("context_type", "AUTO")
    context = form.required("context", "A context") if context_type == "CUSTOM" else None
    return ExporterBody(name, subjects, context_type, context, form.text("rename_format"), config)


def _credentials(auth: str, form: Fields) -> dict[str, str]:
    match auth:
        case "none":
            return {}
        case "basic":
            return {keys.USER_INFO: f"{form.required('user', 'A user')}:{form.exact('password')}"}
        case "bearer":
            return {keys.TOKEN: form.required("token", "A token")}
        case "certificate":
            pair = {keys.CERTIFICATE: form.required("cert", "A certificate"), keys.KEY: form.required("key", "A key")}
            return pair | {keys.PASSPHRASE: form.exact("passphrase")}
    raise BadRequest(f"There is no kind of authentication '{auth}'.")
