"""A subject's declared consumers: listing, declaring, confirming and removing them."""

from typing import Any, NamedTuple

from starlette.responses import Response

from schemary.api.confluent import Verdict
from schemary.api.consumers import Consumer, ReaderRequest
from schemary.client import consumers as client
from schemary.console.backends.selection import backend_to_change
from schemary.console.forms.versions import candidate_from
from schemary.console.pages.subject import SUBJECT, OpenedSubject
from schemary.console.rendering.paging import Paging
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.formats.reporting import all_references
from schemary.model.consumers import unwritten_note
from schemary.registry.consumers import overview
from schemary.web.errors import BadRequest

pages = Pages()

CONSUMERS = f"{SUBJECT}/consumers"
_CONSUMERS_A_PAGE = 100


class Listed(NamedTuple):
    consumer: Consumer
    fields: list[str]
    is_broken: bool


@pages.get(CONSUMERS)
def consumers(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    if not request.connection.own_registry:
        return subject.render("consumers", rows=[])
    found = client.list_consumers(request.registry, subject=subject.name)
    paging = Paging.of(len(found), request.query.integer("page"), _CONSUMERS_A_PAGE)
    read = request.decide(lambda tx: overview.fields_read(tx, subject.name, subject.current.number))
    broken = request.decide(lambda tx: overview.broken(tx, subject.name))
    rows = [Listed(each, read.get(each.name, []), each.name in broken) for each in found[paging.rows]]
    return subject.render("consumers", rows=rows, paging=paging)


@pages.get(f"{CONSUMERS}/{{consumer}}")
def consumer(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    found = client.get_consumer(request.registry, subject.name, request.params["consumer"])
    imports = {each.digest: list(all_references(each.source())) for each in (found.binding, found.pending) if each}
    return subject.render("consumer", consumer=found, imports=imports)


@pages.post(CONSUMERS)
def declare(request: PageRequest) -> Response:
    subject, form = _to_change(request), request.form
    name, sent = form.required("name", "A name"), candidate_from(form, None)
    if client.list_consumers(request.registry, subject=subject.name, name=name) and not form.flag("replace"):
        raise BadRequest(f"The consumer '{name}' already exists. Tick the box to replace its declaration.")
    group, owner = form.text("group") or None, form.text("owner") or None
    reader = ReaderRequest(sent.schema or "", subject.format, sent.references or (), group=group, owner=owner)
    if findings := client.declare_consumer(request.registry, subject.name, name, reader, dry_run=True).findings:
        verdict = Verdict(is_compatible=False, findings=findings)
        values: dict[str, Any] = {"format": subject.format, "level": None, "refused": False, "registered": ""}
        return request.render("subjects/verdict.html", verdict=verdict, **values)
    declared = client.declare_consumer(request.registry, subject.name, name, reader)
    notice = f"{name} only warns, until it is confirmed." if declared.consumer.pending else f"{name} binds the subject."
    if declared.unwritten:
        notice += f" {unwritten_note(declared.unwritten)}"
    return request.redirect(request.link("subjects", subject.name, "consumers"), notice)


@pages.post(f"{CONSUMERS}/{{consumer}}/confirm")
def confirm(request: PageRequest) -> Response:
    subject, name = _to_change(request).name, request.params["consumer"]
    client.confirm_consumer(request.registry, subject, name, request.form.text("digest"))
    return request.redirect(request.link("subjects", subject, "consumers"), f"{name} binds the subject.")


@pages.post(f"{CONSUMERS}/{{consumer}}/delete")
def delete(request: PageRequest) -> Response:
    subject, name, pending = _to_change(request).name, request.params["consumer"], request.form.flag("pending")
    client.delete_consumer(request.registry, subject, name, pending=pending)
    notice = f"The unconfirmed declaration of {name} is removed." if pending else f"{name} is removed."
    return request.redirect(request.link("subjects", subject, "consumers"), notice)


def _to_change(request: PageRequest) -> OpenedSubject:
    backend_to_change(request)
    if not request.connection.own_registry:
        raise BadRequest("Consumers can be declared only in this registry.")
    return OpenedSubject(request)
