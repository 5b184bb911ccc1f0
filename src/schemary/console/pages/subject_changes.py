"""New subjects, new versions, deletes and undeletes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from msgspec.structs import replace
from starlette.responses import Response

from schemary.api.confluent import SchemaRequest, Verdict
from schemary.client.errors import ClientError, Conflict, Denied, NotFound
from schemary.client.impact import impact_of
from schemary.console.backends.interface import Backend
from schemary.console.backends.parsing import name_of
from schemary.console.backends.selection import backend_of, backend_to_change
from schemary.console.backends.verdicts import source_of, verdict_on, warnings_on
from schemary.console.forms.contracts import shown_metadata, shown_rules
from schemary.console.forms.revisions import only_if, require_unchanged
from schemary.console.forms.versions import as_successor, candidate_from, twin_of
from schemary.console.pages.subject import SUBJECT, OpenedSubject
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.errors import SchemaryError
from schemary.formats.source import is_costly
from schemary.formats.table import FORMATS, RECORD_FORMATS
from schemary.model import names
from schemary.model.contracts import without_version
from schemary.model.topics import STRATEGIES
from schemary.registry import errors
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import queries
from schemary.web.errors import BadRequest

pages = Pages()

NEW = "/c/{connection}/new-subject"
_IMPACT_SECONDS = 40


@pages.get(NEW)
def new_subject(request: PageRequest) -> Response:
    effective_settings = backend_of(request).effective_settings("")
    formats = [*RECORD_FORMATS, *sorted(FORMATS.keys() - RECORD_FORMATS)]
    if not request.connection.own_registry:
        formats = list(RECORD_FORMATS)
    return request.render(
        "subjects/new.html",
        formats=formats,
        importing=effective_settings and effective_settings.mode.value == "IMPORT",
        strategy_labels=[(name, strategy.label) for name, strategy in STRATEGIES.items()],
        strategies_using={
            "topic": [name for name, strategy in STRATEGIES.items() if strategy.uses("topic")],
            "part": [name for name, strategy in STRATEGIES.items() if strategy.uses("part")],
        },
    )


@pages.post(f"{NEW}/name")
def computed_name(request: PageRequest) -> Response:
    try:
        name = _subject(request)
    except SchemaryError as error:
        return request.render("subjects/name.html", name=None, problem=str(error))
    return request.render("subjects/name.html", name=name, taken=_exists(request, name))


@pages.post(NEW)
def create(request: PageRequest) -> Response:
    backend, subject = backend_to_change(request), _subject(request)

    def require_new(latest: object) -> None:
        if latest:
            raise errors.Conflict(
                f"The subject '{subject}' already exists. Open it and choose Update schema to add a version."
            )

    require_new(_exists(request, subject))
    with _while_latest(request, subject, require_new):
        return _register(request, backend, subject, candidate_from(request.form, None))


@pages.get(f"{SUBJECT}/update")
def update_form(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    return subject.render(
        "update",
        text=subject.text,
        metadata=shown_metadata(without_version(subject.schema.metadata)),
        rules=shown_rules(subject.schema.rule_set),
    )


@pages.post(f"{SUBJECT}/check")
def check(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    candidate = _successor(subject, candidate_from(request.form, subject.schema))
    _require_readable(request, subject.name, candidate)
    return _judged(request, subject.backend, subject.name, candidate, refusal="")


@pages.post(f"{SUBJECT}/impact")
def impact(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    candidate = _successor(subject, candidate_from(request.form, subject.schema))
    # Another registry knows only the connection's credentials, so the user's own grant is checked here.
    may_read = request.connection.own_registry or request.may("read")
    records = "none" if not may_read else "all" if request.query.flag("all") else "sample"
    found = impact_of(request.registry, subject.name, candidate, seconds=_IMPACT_SECONDS, records=records)
    if not may_read:
        found.problems.append(f"No record was read, since that needs READ on the connection {request.connection.name}.")
        found = found.concluded()
    every_record = subject.link("impact", version=subject.shown.number, all=1)
    return request.render("subjects/impact.html", impact=found, every_record=every_record)


@pages.post(f"{SUBJECT}/update")
def update(request: PageRequest) -> Response:
    backend, subject = backend_to_change(request), OpenedSubject(request)
    with _unless_versions_changed(request, subject):
        shown = candidate_from(request.form, subject.schema)
        candidate = _successor(subject, shown)
        drops_references = bool(subject.schema.references) and not shown.references
        may_be_comments = subject.format == "PROTOBUF" and shown.schema != subject.text
        if (
            shown.id is None
            and (candidate != shown or drops_references or may_be_comments)
            and (twin := twin_of(request.registry, subject.name, shown))
        ):
            if shown.references or not twin.references:
                saved = backend.save_comments(subject.name, twin.version or 0, shown.schema or "")
                return _already(request, subject.name, twin.version, comments_saved=saved)
            # A registry takes a schema with no references for a stored one that has some, unless it is given a number.
            candidate = replace(candidate, version=subject.version_summaries[-1].number + 1)
        return _register(request, backend, subject.name, candidate, known=[one.number for one in subject.live])


@pages.post(f"{SUBJECT}/delete")
def delete(request: PageRequest) -> Response:
    backend, opened, form = backend_to_change(request), OpenedSubject(request), request.form
    subject = opened.name
    form.required("reason", "A reason")
    number, permanent, force = form.integer("version"), form.flag("permanent"), form.flag("force")
    change: dict[str, Any] = {"permanent": permanent}
    if number is None:
        with _unless_versions_changed(request, opened), backend.recorded("subject.delete", subject, change):
            change["versions"] = request.registry.delete_subject(subject, permanent=permanent, force=force)
    else:
        with backend.recorded("version.delete", subject, change | {"versions": [number]}):
            request.registry.delete_version(subject, number, permanent=permanent, force=force)
    what = f"The subject {subject}" if number is None else f"Version {number}"
    remains = _exists(request, subject, deleted=True)
    page = request.link("subjects", subject) if remains else request.link("subjects")
    return request.redirect(page, f"{what} is {'permanently deleted' if permanent else 'soft-deleted'}.")


@pages.post(f"{SUBJECT}/undelete")
def undelete(request: PageRequest) -> Response:
    backend, subject = backend_to_change(request), OpenedSubject(request).name
    number = request.form.integer("version")
    change: dict[str, Any] = {}
    with backend.recorded("subject.undelete" if number is None else "version.undelete", subject, change):
        if number is None:
            change["versions"] = request.registry.undelete_subject(subject)
        else:
            change["versions"] = [request.registry.undelete_version(subject, number)]
    what = f"The subject {subject}" if number is None else f"Version {number}"
    return request.redirect(request.link("subjects", subject, version=number), f"{what} is live again.")


def _register(
    request: PageRequest, backend: Backend, subject: str, candidate: SchemaRequest, known: list[int] | None = None
) -> Response:
    _require_readable(request, subject, candidate)
    change: dict[str, Any] = {}
    # Afterwards, the schema would only be compared with itself.
    warnings = warnings_on(request, subject, candidate) if known and candidate.id is None else []
    try:
        with backend.recorded("version.register", subject, change):
            reply = request.registry.register(subject, candidate)
            if (version := reply.version) is None:
                with suppress(ClientError):
                    version = request.registry.lookup(subject, candidate).version
            change.update(version=version, id=reply.id, new=version not in (known or ()))
    except Conflict as refusal:
        return _judged(request, backend, subject, candidate, refusal=str(refusal))
    if version in (known or ()):
        return _already(request, subject, version)
    notice = f"Registered{f' as version {version}' if version else ''}, with ID {reply.id}."
    if warnings:
        verdict, page = Verdict(is_compatible=True, warnings=warnings), request.link("subjects", subject)
        values: dict[str, Any] = {"format": candidate.schema_type, "registered": notice, "page": page}
        return request.render("subjects/verdict.html", verdict=verdict, **values)
    return request.redirect(request.link("subjects", subject), notice)


def _judged(
    request: PageRequest, backend: Backend, subject: str, candidate: SchemaRequest, *, refusal: str
) -> Response:
    effective_settings = backend.effective_settings(subject)
    level = effective_settings.level.value if effective_settings else None
    verdict = verdict_on(request, subject, candidate, level)
    if refusal and verdict.is_compatible:
        raise BadRequest(refusal)
    return request.render(
        "subjects/verdict.html",
        verdict=verdict,
        level=level,
        format=candidate.schema_type,
        refused=bool(refusal),
        registered="",
    )


def _exists(request: PageRequest, subject: str, *, deleted: bool = False) -> bool:
    with suppress(NotFound, Denied):
        return bool(request.registry.versions(subject, deleted=deleted))
    return False


def _subject(request: PageRequest) -> str:
    form = request.form
    strategy, context = STRATEGIES.get(form.text("strategy")), names.context_named(form.text("context", "."))
    if strategy is None:
        return names.checked_subject(names.within(context, form.required("name", "A name")))
    topic = form.required("topic", "A topic") if strategy.uses("topic") else ""
    record = None
    if strategy.uses("record"):
        record = _parsed_name(request, context, candidate_from(form, None))
    name = strategy.subject(topic, "key" if form.text("part") == "key" else "value", record)
    return names.checked_subject(names.qualify(context, name))


def _parsed_name(request: PageRequest, context: str, candidate: SchemaRequest) -> str | None:
    source = source_of(request, context, candidate)
    return request.decide(lambda tx: tx.compute(source.key, name_of, source, costly=is_costly(source)))


def _require_readable(request: PageRequest, subject: str, candidate: SchemaRequest) -> None:
    """By default a registry takes any text as a document, as Apicurio does. A slip in a form should still be caught."""
    if candidate.schema_type not in RECORD_FORMATS and candidate.id is None:
        _parsed_name(request, names.context_of(subject), candidate)


def _successor(subject: OpenedSubject, candidate: SchemaRequest) -> SchemaRequest:
    if not subject.live:
        return candidate
    latest = subject.schema if subject.shown == subject.current else subject.fetch(subject.current)
    return as_successor(candidate, latest, subject.version_summaries[-1].number + 1)


def _already(request: PageRequest, subject: str, version: int | None, *, comments_saved: bool = False) -> Response:
    notice = f"Nothing changed: this schema is already version {version}."
    if comments_saved:
        notice = f"The comments of version {version} are saved. The schema itself is the same."
    return request.redirect(request.link("subjects", subject, version=version), notice)


@contextmanager
def _while_latest(request: PageRequest, subject: str, check: Callable[[int | None], None]) -> Iterator[None]:
    """`check` is given the number of the latest live version, in the same step as this registry's change."""

    def check_now(tx: Transaction) -> None:
        live = queries.live(tx.state.subjects.get(subject, ()))
        check(live[-1].number if live else None)

    with only_if(check_now) if request.connection.own_registry else nullcontext():
        yield


@contextmanager
def _unless_versions_changed(request: PageRequest, subject: OpenedSubject) -> Iterator[None]:
    def check(latest: int | None) -> None:
        change = f"Version {latest} has become the latest" if latest else "The subject has been deleted"
        require_unchanged(request.form, {"latest": latest}, change, request.link("subjects", subject.name, "compare"))

    check(subject.current.number if subject.live else None)
    with _while_latest(request, subject.name, check):
        yield
