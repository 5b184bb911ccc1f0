"""KEKs and their DEKs. No page shows key material or a secret."""

from collections import Counter
from typing import cast

from starlette.responses import Response

from schemary.api.keys import KMS_TYPES, Algorithm, KekChange, KekRequest
from schemary.client.keys import KeysClient
from schemary.console.forms.fields import Fields
from schemary.console.forms.revisions import unless_changed
from schemary.console.pages.admin_sections import done, show
from schemary.console.rendering.listing import listing
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.console.urls import url
from schemary.model.contracts import Metadata
from schemary.model.secrets import MASK, is_secret_parameter, unmasked
from schemary.registry.engine.transaction import Transaction
from schemary.registry.keys import grants, keks
from schemary.web.errors import BadRequest

pages = Pages()


@pages.get("/admin/keys")
def every_kek(request: PageRequest) -> Response:
    keys = KeysClient(request.local_client).listing()
    subjects = Counter(kek for kek, _ in {(dek.kek_name, dek.subject) for dek in keys.deks})
    found = listing(keys.keks, request.query, lambda kek: f"{kek.name} {kek.kms_key_id}")
    may_create = request.decide(grants.may_create_some)
    return show(request, "keys", keks=found, subjects=subjects, kms_types=KMS_TYPES, may_create=may_create)


@pages.post("/admin/keys")
def create(request: PageRequest) -> Response:
    form = request.form
    name, where = form.text("name"), (form.text("kms_type"), form.text("kms_key_id"))
    body = KekRequest(name, *where, _props(form), form.text("doc") or None, form.flag("shared"))
    KeysClient(request.local_client).create_kek(body, test=True)
    return _done(request, name, f"The KEK {name} is created.")


@pages.get("/admin/keys/{kek}")
def one_kek(request: PageRequest) -> Response:
    client, name = KeysClient(request.local_client), request.params["kek"]
    kek = client.kek(name, deleted=True)
    deks = listing(client.listing(keks=[name]).deks, request.query, lambda dek: dek.subject)

    def look(tx: Transaction) -> dict[str, object]:
        return {
            "editable": _editable(tx, name),
            "may_alter": grants.may(tx, "alter", name),
            "may_delete": grants.may(tx, "delete", name),
            "deletable": {dek.subject for dek in deks.rows if tx.may("delete", dek.subject)},
        }

    return show(request, "keys", "kek", kek=kek, deks=deks, **request.decide(look))


@pages.post("/admin/keys/{kek}")
def save(request: PageRequest) -> Response:
    client, name, form = KeysClient(request.local_client), request.params["kek"], request.form
    props = request.decide(lambda tx: _unmasked(tx, name, _props(form)))
    with unless_changed(form, "The KEK", lambda tx: {"kek": _editable(tx, name)}):
        client.update_kek(name, KekChange(props, form.text("doc") or None, form.flag("shared")))
    return _done(request, name, f"The KEK {name} is saved.")


@pages.post("/admin/keys/{kek}/test")
def test(request: PageRequest) -> Response:
    KeysClient(request.local_client).test_kek(name := request.params["kek"])
    return _done(request, name, "The registry has wrapped and unwrapped a key with it.")


@pages.post("/admin/keys/{kek}/delete")
def delete(request: PageRequest) -> Response:
    name, permanent = request.params["kek"], request.form.flag("permanent")
    KeysClient(request.local_client).delete_kek(name, permanent=permanent)
    return done(request, "keys", f"The KEK {name} is {'permanently ' * permanent}deleted.")


@pages.post("/admin/keys/{kek}/undelete")
def undelete(request: PageRequest) -> Response:
    KeysClient(request.local_client).undelete_kek(name := request.params["kek"])
    return _done(request, name, f"The KEK {name} is undeleted.")


@pages.post("/admin/keys/{kek}/deks/delete")
def delete_dek(request: PageRequest) -> Response:
    name, form = request.params["kek"], request.form
    permanent = form.flag("permanent")
    KeysClient(request.local_client).delete_dek(name, *_dek(form), permanent=permanent, force=form.flag("force"))
    return _done(request, name, f"The DEK is {'permanently ' * permanent}deleted.")


@pages.post("/admin/keys/{kek}/deks/undelete")
def undelete_dek(request: PageRequest) -> Response:
    KeysClient(request.local_client).undelete_dek(name := request.params["kek"], *_dek(request.form))
    return _done(request, name, "The DEK is undeleted.")


def _editable(tx: Transaction, name: str) -> dict[str, object]:
    kek = keks.get(tx, name, deleted=True)
    props = [(key, value) for key, value in kek.props.items() if not is_secret_parameter(key)]
    secrets = [(key, MASK) for key in kek.props if is_secret_parameter(key)]
    return {"props": props, "secrets": secrets, "doc": kek.doc, "shared": kek.shared}


def _unmasked(tx: Transaction, name: str, typed: dict[str, str]) -> dict[str, str]:
    """A secret that the user is not shown is left out, which keeps it, or emptied if its row was removed."""
    kek = keks.get(tx, name)
    restored = unmasked(Metadata(properties=typed), kek.kms_props).properties or {}
    withheld = grants.withheld_props(tx, kek)
    given = {key: value for key, value in restored.items() if not (key in withheld and typed[key] == MASK)}
    return given | {key: "" for key in withheld if key not in typed}


def _props(form: Fields) -> dict[str, str]:
    secrets = form.rows("secret_property", "secret_value")
    if shown := [name for name, _ in secrets if not is_secret_parameter(name)]:
        raise BadRequest(f"'{shown[0]}' is not named like a secret, such as token.id, so it would not be kept as one.")
    return {name.strip(): value for name, value in (*form.rows("property", "value"), *secrets)}


def _dek(form: Fields) -> tuple[str, int, Algorithm]:
    if (version := form.integer("version")) is None:
        raise BadRequest("A version is required.")
    return form.exact("subject"), version, cast(Algorithm, form.text("algorithm"))


def _done(request: PageRequest, name: str, notice: str) -> Response:
    return request.redirect(url("admin", "keys", name), notice)
