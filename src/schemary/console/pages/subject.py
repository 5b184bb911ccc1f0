"""One subject: its schema, versions side by side, structure, references, sightings, history and settings."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from schemary.api.confluent import SchemaReply
from schemary.client.errors import Denied, Refused
from schemary.client.security import SecurityClient
from schemary.console.backends.choice import catalog_of
from schemary.console.backends.parsing import changed_fields, page_of_fields
from schemary.console.backends.shapes import Release
from schemary.console.forms import settings as setting_forms
from schemary.console.rendering.highlighting import MOST_COLOURED, laid_out, language_of
from schemary.console.rendering.paging import PAGE, Paging
from schemary.console.rendering.side_by_side import drawn, matched
from schemary.console.request import PageRequest
from schemary.console.routing import Elsewhere, Pages
from schemary.formats.diff import Change
from schemary.formats.errors import FormatError
from schemary.formats.table import FORMATS
from schemary.model import names
from schemary.model.contracts import Metadata
from schemary.model.secrets import masked
from schemary.registry.errors import SubjectNotFound, VersionNotFound
from schemary.registry.security.acls import Action
from schemary.registry.subjects import analysis
from schemary.registry.topics import topics
from schemary.runtime.workers import TooCostly

pages = Pages()

SUBJECT = "/c/{connection}/subjects/{subject}"
_MOST_LINES = 500_000
"""That are numbered or compared."""
_LINES_A_PIECE = 500
_ROWS_A_PAGE, _FIELDS_A_PAGE, _REFERRERS_A_PAGE = 10_000, 2000, 200


class Opened:
    """What every tab shows of a subject, at the version that the query names."""

    def __init__(self, visit: PageRequest) -> None:
        self.visit, self.catalog = visit, catalog_of(visit)
        self.name = names.within(names.DEFAULT_CONTEXT, visit.params["subject"])
        self.in_force = self.catalog.in_force(self.name)
        # A registry answers for an alias with another subject, which a delete from this page would then hit.
        if self.in_force and self.in_force.own.get("alias"):
            raise Elsewhere(visit.link("settings", scope=self.name))
        self.releases = self.catalog.releases(self.name)
        if not self.releases:
            raise SubjectNotFound(self.name)
        self.live = [release for release in self.releases if not release.deleted]
        self.current = (self.live or self.releases)[-1]
        self.shown = self.release(visit.query.integer("version") or self.current.number)
        self.schema = self.fetch(self.shown)
        self.format = self.schema.schema_type or "AVRO"
        if names.split(self.schema.subject or self.name)[1] != names.split(self.name)[1]:
            raise Elsewhere(visit.link("subjects", self.schema.subject or ""))

    def release(self, number: int) -> Release:
        if found := next((release for release in self.releases if release.number == number), None):
            return found
        raise VersionNotFound(number)

    def fetch(self, release: Release) -> SchemaReply:
        return self.visit.registry.version(self.name, release.number, deleted=True)

    def why_not(self, action: Action) -> str:
        if self.in_force and self.in_force.mode.value.startswith("READONLY"):
            return "The subject is in read-only mode."
        return self.catalog.why_not(action, self.name)

    def link(self, *tab: str, **query: object) -> str:
        return self.visit.link("subjects", self.name, *tab, **{"version": self.visit.query.text("version"), **query})

    def render(self, tab: str, **values: Any) -> Response:
        return self.visit.render(f"subjects/{tab}.html", subject=self, tab=tab, **values)


@pages.get(SUBJECT)
def schema(visit: PageRequest) -> Response:
    subject = Opened(visit)
    text = laid_out(subject.schema.schema or "")
    metadata = masked(subject.schema.metadata or Metadata())
    language = _language(subject.format, text)
    return subject.render("schema", pieces=_pieces(_lines(text)), language=language, metadata=metadata)


def _pieces(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each with its lines' numbers. A browser lays out only the pieces that are in view."""
    for start in range(0, len(lines), _LINES_A_PIECE):
        piece = lines[start : start + _LINES_A_PIECE]
        numbers = range(start + 1, start + len(piece) + 1) if len(lines) <= _MOST_LINES else ()
        yield "\n".join(f"{number:{len(str(len(lines)))}}" for number in numbers), "\n".join(piece)


def _language(format: str, *texts: str) -> str:
    return "text" if max(map(len, texts)) > MOST_COLOURED else language_of(format, texts[-1])


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").rstrip("\n").split("\n")


@pages.get(f"{SUBJECT}/download")
def download(visit: PageRequest) -> Response:
    subject = Opened(visit)
    text = laid_out(subject.schema.schema or "")
    extensions = FORMATS[subject.format].extensions if subject.format in FORMATS else ()
    stem = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in subject.name).strip("-")
    file = f"{stem[:100]}-v{subject.shown.number}{next(iter(extensions), '.' + language_of('', text))}"
    return Response(text, media_type="text/plain", headers={"content-disposition": f'attachment; filename="{file}"'})


@pages.get(f"{SUBJECT}/compare")
def compare(visit: PageRequest) -> Response:
    subject = Opened(visit)
    earlier = [release for release in subject.releases if release.number < subject.shown.number]
    base = subject.release(visit.query.integer("from") or (earlier or subject.releases)[-1].number)
    old, new = subject.fetch(base), subject.schema
    before, after = (laid_out(reply.schema or "") for reply in (old, new))
    whole, diff = visit.query.flag("whole"), None
    if max(len(lines := _lines(before)), len(others := _lines(after))) <= _MOST_LINES:
        matches = matched(lines, others, json=language_of(subject.format, after) == "json", whole=whole)
        paging = Paging.of(len(matches), visit.query.integer("page"), _ROWS_A_PAGE)
        rows = drawn(matches[paging.rows], lines, others, _language(subject.format, before, after))
        diff = {"rows": rows, "paging": paging, "differs": any(match.changed for match in matches)}
    also = [part for part in ("references", "metadata", "rule_set") if getattr(old, part) != getattr(new, part)]
    changes = _changed_fields(visit, old, new)
    return subject.render("compare", base=base, old=old, diff=diff, whole=whole, also=also, changes=changes)


def _changed_fields(visit: PageRequest, old: SchemaReply, new: SchemaReply) -> list[Change]:
    """A summary above the lines, where it is quick to make."""
    with suppress(FormatError, Refused, TooCostly):
        before, after = visit.registry.source(old), visit.registry.source(new)
        if not (analysis.is_costly(before) or analysis.is_costly(after)):
            return visit.decide(lambda tx: tx.compute("diff", changed_fields, before, after, costly=False))
    return []


@pages.get(f"{SUBJECT}/structure")
def structure(visit: PageRequest) -> Response:
    subject = Opened(visit)
    try:
        source = visit.registry.source(subject.schema)
        job, costly = (page_of_fields, source, visit.query.integer("page"), _FIELDS_A_PAGE), analysis.is_costly(source)
        fields, paging = visit.decide(lambda tx: tx.compute("fields", *job, costly=costly))
    except (FormatError, Refused, TooCostly) as error:
        return subject.render("structure", fields=[], problem=str(error))
    return subject.render("structure", fields=fields, paging=paging, problem="")


@pages.get(f"{SUBJECT}/references")
def references(visit: PageRequest) -> Response:
    subject = Opened(visit)
    context = names.context_of(subject.name)
    targets = [(names.within(context, ref.subject), ref.version, ref.name) for ref in subject.schema.references]
    found, unfetched = subject.catalog.referrers(subject.name, subject.shown.number)
    referrers = sorted((referrer.subject, referrer.version, "") for referrer in found)
    paging = Paging.of(len(referrers), visit.query.integer("page"), _REFERRERS_A_PAGE)
    return subject.render(
        "references", targets=targets, referrers=referrers[paging.rows], paging=paging, unfetched=unfetched
    )


@pages.get(f"{SUBJECT}/usage")
def usage(visit: PageRequest) -> Response:
    subject = Opened(visit)
    seen = []
    # A gateway sees IDs of the default context only.
    if visit.connection.own_registry and names.context_of(subject.name) == names.DEFAULT_CONTEXT:
        versions = {release.id: release.number for release in subject.releases if release.id}
        seen = visit.decide(lambda tx: [(n, one) for id, n in versions.items() for one in topics.sightings(tx, id=id)])
    return subject.render("usage", seen=sorted(seen, key=lambda pair: -pair[1].last_seen))


@pages.get(f"{SUBJECT}/history")
def history(visit: PageRequest) -> Response:
    subject, before = Opened(visit), visit.query.integer("before")
    older = [release for release in reversed(subject.releases) if before is None or release.number < before]
    events = []
    if visit.connection.own_registry:
        with suppress(Denied):
            events = SecurityClient(visit.own).audit_page({"subject": subject.name, "limit": 20}).entries
    releases = subject.catalog.described(subject.name, older[:PAGE])
    return subject.render("history", releases=releases, more=len(older) > PAGE, events=events)


@pages.get(f"{SUBJECT}/settings")
def settings(visit: PageRequest) -> Response:
    subject = Opened(visit)
    return subject.render("settings", **setting_forms.shown(visit, subject.catalog, subject.name, subject.in_force))
