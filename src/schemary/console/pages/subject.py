"""One subject: its schema, versions side by side, structure, references, history and settings."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from starlette.responses import Response

from schemary.api.confluent import SchemaReply
from schemary.client.errors import Denied, Refused
from schemary.client.security import SecurityClient
from schemary.console.backends.interface import VersionSummary
from schemary.console.backends.parsing import changed_fields
from schemary.console.backends.selection import backend_of
from schemary.console.backends.structure import page_of_fields
from schemary.console.forms import settings as setting_forms
from schemary.console.rendering.contract_changes import contract_changes
from schemary.console.rendering.highlighting import MOST_COLOURED, language_of
from schemary.console.rendering.json_layout import laid_out
from schemary.console.rendering.paging import PAGE, Paging
from schemary.console.rendering.side_by_side import drawn, matched
from schemary.console.request import PageRequest
from schemary.console.routing import Pages, Redirect
from schemary.formats.diff import Change
from schemary.formats.errors import FormatError
from schemary.formats.source import Source, is_costly
from schemary.formats.table import FORMATS
from schemary.model import names
from schemary.model.contracts import Metadata
from schemary.model.secrets import masked
from schemary.registry.consumers import overview, users
from schemary.registry.engine.caller import Action
from schemary.registry.errors import SubjectNotFound, VersionNotFound
from schemary.runtime.workers import TooCostly

pages = Pages()

SUBJECT = "/c/{connection}/subjects/{subject}"
_MOST_LINES = 500_000
"""That are numbered or compared."""
_LINES_A_PIECE = 500
_MOST_SUMMARIZED = 500_000
"""Characters in a version whose changed fields are listed above the lines."""
_ROWS_A_PAGE, _FIELDS_A_PAGE, _REFERRERS_A_PAGE = 10_000, 2000, 200


class OpenedSubject:
    """What every tab shows of a subject, at the version that the query names."""

    def __init__(self, request: PageRequest) -> None:
        self.request, self.backend = request, backend_of(request)
        self.name = names.within(names.DEFAULT_CONTEXT, request.params["subject"])
        self.effective_settings = self.backend.effective_settings(self.name)
        # A registry answers for an alias with another subject, which a delete from this page would then hit.
        if self.effective_settings and self.effective_settings.overrides.get("alias"):
            raise Redirect(request.link("settings", scope=self.name))
        self.version_summaries = self.backend.version_summaries(self.name)
        if not self.version_summaries:
            raise SubjectNotFound(self.name)
        self.live = [summary for summary in self.version_summaries if not summary.deleted]
        self.current = (self.live or self.version_summaries)[-1]
        self.shown = self.summary(request.query.integer("version") or self.current.number)
        self.schema = self.fetch(self.shown)
        self.format = self.schema.schema_type or "AVRO"
        if names.split(self.schema.subject or self.name)[1] != names.split(self.name)[1]:
            raise Redirect(request.link("subjects", self.schema.subject or ""))

    def summary(self, number: int) -> VersionSummary:
        if found := next((summary for summary in self.version_summaries if summary.number == number), None):
            return found
        raise VersionNotFound(number)

    def fetch(self, summary: VersionSummary) -> SchemaReply:
        return self.request.registry.version(self.name, summary.number, deleted=True)

    @cached_property
    def commented(self) -> str | None:
        return self.backend.commented_text(self.name, self.shown.number) if self.format == "PROTOBUF" else None

    @property
    def text(self) -> str:
        """For people: with its comments, unless the query asks for it as it is stored."""
        if self.commented and not self.request.query.flag("stored"):
            return self.commented.removeprefix("\ufeff")
        return laid_out(self.schema.schema or "")

    def why_not(self, action: Action) -> str:
        if self.effective_settings and self.effective_settings.mode.value.startswith("READONLY"):
            return "The subject is in read-only mode."
        return self.backend.why_not(action, self.name)

    def why_not_update(self) -> str:
        """Checking or registering a schema needs read on what it refers to."""
        context, grants = names.context_of(self.name), self.request.grants
        targets = (names.within(context, reference.subject) for reference in self.schema.references)
        closed = next((target for target in targets if not grants.open_subject(target)), None)
        return self.why_not("write") or (f"This needs read on {closed}, which the schema refers to." if closed else "")

    def users(self, number: int | None) -> list[str]:
        """Who is known to use a version, or the whole subject, in words."""
        if not self.request.connection.own_registry:
            return []
        return self.request.decide(lambda tx: users.find(tx, self.name, number)).clauses()

    def link(self, *tab: str, **query: object) -> str:
        return self.request.link(
            "subjects", self.name, *tab, **{"version": self.request.query.text("version"), **query}
        )

    def render(self, tab: str, **values: Any) -> Response:
        return self.request.render(f"subjects/{tab}.html", subject=self, tab=tab, **values)


@pages.get(SUBJECT)
def schema(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    text = subject.text
    metadata = masked(subject.schema.metadata or Metadata())
    language = _language(subject.format, text)
    stored = request.query.flag("stored")
    return subject.render("schema", pieces=_pieces(_lines(text)), language=language, metadata=metadata, stored=stored)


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
def download(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    text = subject.text
    extensions = FORMATS[subject.format].extensions if subject.format in FORMATS else ()
    stem = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in subject.name).strip("-")
    file = f"{stem[:100]}-v{subject.shown.number}{next(iter(extensions), '.' + language_of('', text))}"
    return Response(text, media_type="text/plain", headers={"content-disposition": f'attachment; filename="{file}"'})


@pages.get(f"{SUBJECT}/compare")
def compare(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    earlier = [summary for summary in subject.version_summaries if summary.number < subject.shown.number]
    if not earlier and len(subject.version_summaries) > 1 and not request.query.integer("from"):
        following = subject.version_summaries[1].number
        raise Redirect(subject.link("compare", **{"from": subject.shown.number, "version": following}))
    base = subject.summary(request.query.integer("from") or (earlier or subject.version_summaries)[-1].number)
    old, new = subject.fetch(base), subject.schema
    before, after = (laid_out(reply.schema or "") for reply in (old, new))
    whole, diff = request.query.flag("whole"), None
    if max(len(lines := _lines(before)), len(others := _lines(after))) <= _MOST_LINES:
        matches = matched(lines, others, json=language_of(subject.format, after) == "json", whole=whole)
        paging = Paging.of(len(matches), request.query.integer("page"), _ROWS_A_PAGE)
        rows = drawn(matches[paging.rows], lines, others, _language(subject.format, before, after))
        diff = {"rows": rows, "paging": paging, "differs": any(match.changed for match in matches)}
    changes, also = _changed_fields(request, old, new), contract_changes(old, new)
    return subject.render("compare", base=base, old=old, diff=diff, whole=whole, also=also, changes=changes)


def _changed_fields(request: PageRequest, old: SchemaReply, new: SchemaReply) -> list[Change]:
    """A summary above the lines, where it is quick to make."""
    with suppress(FormatError, Refused, TooCostly):
        before, after = request.registry.source(old), request.registry.source(new)
        if max(before.size, after.size) <= _MOST_SUMMARIZED:
            costly = is_costly(before, after)
            return request.decide(lambda tx: tx.compute("diff", changed_fields, before, after, costly=costly))
    return []


@pages.get(f"{SUBJECT}/structure")
def structure(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    try:
        source = request.registry.source(subject.schema)
        if subject.commented:
            source = Source(source.format, subject.commented, source.references)
        contract = source, subject.schema.metadata, subject.schema.rule_set
        job = page_of_fields, contract, request.query.integer("page"), _FIELDS_A_PAGE
        fields, marks, paging = request.decide(lambda tx: tx.compute("fields", *job, costly=is_costly(source)))
    except (FormatError, Refused, TooCostly) as error:
        return subject.render("structure", fields=[], problem=str(error))
    readers: dict[str, list[str]] = {}
    if request.connection.own_registry:
        read = request.decide(lambda tx: overview.fields_read(tx, subject.name, subject.shown.number))
        for consumer, paths in read.items():
            for path in set(paths):
                readers.setdefault(path, []).append(consumer)
    return subject.render("structure", readers=readers, fields=fields, marks=marks, paging=paging, problem="")


@pages.get(f"{SUBJECT}/references")
def references(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    context = names.context_of(subject.name)
    targets = [
        (names.within(context, ref.subject), ref.version, "" if ref.name == ref.subject else f"as {ref.name}")
        for ref in subject.schema.references
    ]
    known = subject.backend.referrers(subject.name, subject.shown.number)
    referrers = sorted((each.subject, each.version, "soft-deleted" if each.deleted else "") for each in known.found)
    paging = Paging.of(len(referrers), request.query.integer("page"), _REFERRERS_A_PAGE)
    return subject.render("references", targets=targets, referrers=referrers[paging.rows], paging=paging, known=known)


@pages.get(f"{SUBJECT}/history")
def history(request: PageRequest) -> Response:
    subject, before = OpenedSubject(request), request.query.integer("before")
    older = [summary for summary in reversed(subject.version_summaries) if before is None or summary.number < before]
    events = []
    if request.connection.own_registry:
        with suppress(Denied):
            events = SecurityClient(request.local_client).audit_page({"subject": subject.name, "limit": 20}).entries
    summaries = subject.backend.with_details(subject.name, older[:PAGE])
    return subject.render("history", summaries=summaries, more=len(older) > PAGE, events=events)


@pages.get(f"{SUBJECT}/settings")
def settings(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    return subject.render(
        "settings", **setting_forms.shown(request, subject.backend, subject.name, subject.effective_settings)
    )
