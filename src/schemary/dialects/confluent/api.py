"""The whole dialect, and the routes that describe the server."""

from importlib.metadata import version
from typing import Any

from schemary.api.confluent import MEDIA_TYPE
from schemary.dialects.confluent import associations, exporters, keys, schemas, settings, subjects
from schemary.dialects.confluent.errors import render_error
from schemary.formats.table import RECORD_FORMATS
from schemary.registry.engine.transaction import Transaction
from schemary.registry.exporters.selection import CLUSTER_ID
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import OPEN, SIGNED_IN, Api, Routes

routes = Routes()


@routes.add("GET", "/", OPEN, reply=dict[str, Any], freshness="none")
def root(tx: Transaction, request: Request) -> Any:
    """Answer a client that tests its connection, or send a browser to the console."""
    # Java's HttpURLConnection asks for text/html too, so that tells nothing.
    if "application/xhtml+xml" in request.header("accept"):
        return Reply(media_type=None, status=302, headers={"Location": "/ui"})
    return {}


@routes.add("POST", "/", OPEN, reply=dict[str, Any], freshness="none")
def post_root(tx: Transaction, request: Request) -> dict[str, Any]:
    """Do nothing, as Confluent does here."""
    return {}


@routes.add("GET", "/v1/metadata/id", SIGNED_IN, reply=dict[str, Any])
def cluster_id(tx: Transaction, request: Request) -> dict[str, Any]:
    """Get the registry's scope in Confluent's terms."""
    return {"scope": {"path": [], "clusters": {"schema-registry-cluster": CLUSTER_ID}}}


@routes.add("GET", "/v1/metadata/version", SIGNED_IN, reply=dict[str, str])
def server_version(tx: Transaction, request: Request) -> dict[str, str]:
    """Get Schemary's version."""
    return {"version": version("schemary"), "commitId": "schemary"}


@routes.add("GET", "/v1/metadata/deployment", SIGNED_IN, reply=dict[str, Any])
def deployment(tx: Transaction, request: Request) -> dict[str, Any]:
    """Get the deployment's attributes, of which Schemary has none."""
    return {"attributes": []}


CONFLUENT = Api(
    "Confluent",
    ["", "/contexts/{context}"],
    [
        *settings.routes,
        *subjects.routes,
        *schemas.routes,
        *associations.routes,
        *exporters.routes,
        *keys.routes,
        *routes,
    ],
    render_error,
    MEDIA_TYPE,
    frozenset(RECORD_FORMATS),
    widens=True,
)
