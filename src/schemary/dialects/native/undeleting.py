"""Undoing a soft delete, which Confluent's API cannot do."""

from schemary.dialects.confluent.requests import subject_in, version_in
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import undeleting
from schemary.web.request import Request
from schemary.web.routes import Routes, on_subject

routes = Routes()


@routes.add("POST", "/subjects/{subject}/undelete", on_subject("write"), reply=list[int])
def undelete_subject(tx: Transaction, request: Request) -> list[int]:
    """Undo a subject's last soft delete, and get the numbers of the versions that are live again."""
    return undeleting.undelete_subject(tx, subject_in(tx, request))


@routes.add("POST", "/subjects/{subject}/versions/{version}/undelete", on_subject("write"), reply=int)
def undelete_version(tx: Transaction, request: Request) -> int:
    """Make a soft-deleted version live again. `latest` counts soft-deleted versions too."""
    return undeleting.undelete_version(tx, subject_in(tx, request), version_in(request))
