"""Declared consumers, the impact of a change, and the users of a version."""

from msgspec.structs import replace

from schemary.api.consumers import Confirmation, Consumer, Declared, ReaderRequest, ReaderVerdict, Users
from schemary.api.impact import Impact, ImpactRequest
from schemary.dialects.confluent.requests import proposal_of, subject_in, version_in
from schemary.model import names
from schemary.registry.consumers import declaring, deploying, users
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.inheritance import follow_alias
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results, on_subject

routes = Routes()

CONSUMER = "/subjects/{subject}/consumers/{name}"


@routes.add("GET", "/consumers", on_results("read"), query={"subject": str, "name": str}, reply=list[Consumer])
def list_consumers(tx: Transaction, request: Request) -> list[Consumer]:
    """List declared consumers, without their schemas."""
    given = request.text("subject")
    subject = follow_alias(tx, names.canonical(given)) if given else None
    rows = declaring.visible(tx, subject=subject, name=request.text("name") or None)
    return [
        replace(declaring.shown(tx, row, schemas=False), own=row.declared_by == tx.caller.principal) for row in rows
    ]


@routes.add("GET", CONSUMER, on_subject("read"), reply=Consumer)
def get_consumer(tx: Transaction, request: Request) -> Consumer:
    """Get a consumer, with the declaration that binds and the one that awaits confirmation."""
    return declaring.shown(tx, declaring.named(tx, subject_in(tx, request), request.params["name"]))


@routes.add(
    "PUT", CONSUMER, on_subject("read"), query={"dryRun": bool, "force": bool}, body=ReaderRequest, reply=Declared
)
def declare_consumer(tx: Transaction, request: Request) -> Declared:
    """Declare the schema that a consumer reads with. It binds if the caller may alter the subject's config.

    `force` takes over a consumer that someone else declared, and needs that grant too.
    """
    subject, name, reader = subject_in(tx, request), request.params["name"], request.json(ReaderRequest)
    return declaring.declare(tx, subject, name, reader, dry_run=request.flag("dryRun"), force=request.flag("force"))


@routes.add("POST", f"{CONSUMER}/confirm", on_subject("alter_configs"), body=Confirmation, reply=Consumer)
def confirm_consumer(tx: Transaction, request: Request) -> Consumer:
    """Make the declaration that has this digest bind the subject."""
    digest = request.json(Confirmation).digest
    return declaring.shown(tx, declaring.confirm(tx, subject_in(tx, request), request.params["name"], digest))


@routes.add("DELETE", CONSUMER, on_subject("read"), query={"pending": bool})
def delete_consumer(tx: Transaction, request: Request) -> None:
    """Delete a consumer, or only its unconfirmed declaration. Someone else's needs `alter_configs`."""
    declaring.delete(tx, subject_in(tx, request), request.params["name"], pending=request.flag("pending"))


@routes.add("POST", "/subjects/{subject}/reader-check", on_subject("read"), body=ReaderRequest, reply=ReaderVerdict)
def check_reader(tx: Transaction, request: Request) -> ReaderVerdict:
    """Ask whether a schema can read every version from its group's position on."""
    return deploying.check(tx, subject_in(tx, request), request.json(ReaderRequest))


@routes.add("POST", "/subjects/{subject}/impact", on_subject("read"), body=ImpactRequest, reply=Impact)
async def get_impact(tx: Transaction, request: Request) -> Impact:
    """Ask which consumers and which stored records a schema would break. It changes nothing.

    Records are read only for a caller with `read` on the connection and on the subject `<topic>-value`.
    """
    body = request.json(ImpactRequest)
    proposal = proposal_of(body, normalize=False)
    return await request.services.impact.rehearse(tx.caller, subject_in(tx, request), proposal, body)


@routes.add(
    "GET",
    ("/subjects/{subject}/users", "/subjects/{subject}/versions/{version}/users"),
    on_subject("read"),
    reply=Users,
)
def get_users(tx: Transaction, request: Request) -> Users:
    """Get who is known to use a subject, or one version of it."""
    return users.find(tx, subject_in(tx, request), version_in(request) if "version" in request.params else None)
