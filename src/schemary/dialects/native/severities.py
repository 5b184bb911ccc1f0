"""The severity of each kind of finding. It is apart from `/config`, which Confluent's clients replace and delete."""

from schemary.api.severities import ScopeSeverities
from schemary.dialects.confluent.requests import scope_in
from schemary.formats.severities import Severities, Severity
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import configuring, severities
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results, on_subject

routes = Routes()

SCOPE = "/severities/{subject}"
Changes = dict[str, str | None]


@routes.add("GET", "/severities", on_results("describe_configs"), reply=dict[str, dict[str, Severity]])
def list_severities(tx: Transaction, request: Request) -> dict[str, Severities]:
    """List the subjects and contexts that set severities, with what each sets."""
    return severities.visible(tx)


@routes.add("GET", SCOPE, on_subject("describe_configs"), reply=ScopeSeverities)
def get_severities(tx: Transaction, request: Request) -> ScopeSeverities:
    """Get the severities of a subject or a context. The default context is `:.:`."""
    configuring.require(tx, "describe_configs", scope := scope_in(request))
    return _described(tx, scope)


@routes.add("PUT", SCOPE, on_subject("alter_configs"), body=Changes, reply=ScopeSeverities)
def update_severities(tx: Transaction, request: Request) -> ScopeSeverities:
    """Set the kinds given to `error`, `warning` or `off`. Null makes one inherit its severity again."""
    severities.update(tx, scope := scope_in(request), request.json(Changes))
    return _described(tx, scope)


@routes.add("DELETE", SCOPE, on_subject("alter_configs"), reply=ScopeSeverities)
def reset_severities(tx: Transaction, request: Request) -> ScopeSeverities:
    """Go back to the inherited severities."""
    severities.reset(tx, scope := scope_in(request))
    return _described(tx, scope)


def _described(tx: Transaction, scope: str) -> ScopeSeverities:
    return ScopeSeverities(severities.own(tx.state, scope), severities.in_force(tx.state, scope))
