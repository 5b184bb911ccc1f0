"""From the connection form to a connection's settings."""

from schemary.api.connections import ConnectionSettings, EndpointSettings
from schemary.console.forms.fields import Fields
from schemary.model.connections import Part, credentials_for, is_https


def settings_from(form: Fields) -> ConnectionSettings:
    kind = form.text("registry_kind")
    return ConnectionSettings(
        environment=form.text("environment"),
        own_registry=kind == "own",
        registry=_endpoint(form, "registry") if kind == "remote" else None,
        cluster=_endpoint(form, "cluster") if form.flag("cluster") else None,
    )


def _endpoint(form: Fields, part: Part) -> EndpointSettings:
    """A browser also sends fields that the form has hidden, and those are left out."""
    address, auth = form.text(f"{part}_address"), form.text(f"{part}_auth", "none")
    endpoint = EndpointSettings(address, verify=not form.flag(f"{part}_insecure"), auth=auth)
    if part == "registry":
        endpoint.tls = is_https(address)
        endpoint.headers = {row[0]: row[1] for row in form.rows("header_name", "header_value")}
    else:
        endpoint.tls = form.flag("cluster_tls")
    if endpoint.tls:
        endpoint.ca = form.text(f"{part}_ca")
    for name in credentials_for(auth):
        setattr(endpoint, name, form.exact(f"{part}_{name}"))
    return endpoint
