"""New subjects, new versions, deletes and undeletes."""

from contextlib import suppress
from typing import Any

from starlette.responses import Response

from schemary.api.confluent import SchemaRequest, Verdict
from schemary.client.errors import ClientError, Conflict, Denied, NotFound
from schemary.console.backends.interface import Backend
from schemary.console.backends.parsing import name_of
from schemary.console.backends.selection import backend_of, backend_to_change
from schemary.console.backends.verdicts import source_of, verdict_on, warnings_on
from schemary.console.pages.subject import SUBJECT, OpenedSubject
from schemary.console.rendering.json_layout import laid_out
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.errors import SchemaryError
from schemary.formats.source import is_costly
from schemary.formats.table import FORMATS, RECORD_FORMATS
from schemary.model import names
from schemary.model.contracts import Metadata, Reference, without_version
from schemary.model.secrets import masked, unmasked
from schemary.model.topics import STRATEGIES
from schemary.web.errors import BadRequest
from schemary.web.request import as_integer

pages = Pages()

NEW = "/c/{connection}/new-subject"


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
    if _exists(request, subject):
        raise BadRequest(f"The subject '{subject}' already exists. Open it and choose Update schema to add a version.")
    return _register(request, backend, subject, _candidate(request, None))


@pages.get(f"{SUBJECT}/update")
def update_form(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    metadata = masked(without_version(subject.schema.metadata))
    rows = [(key, value, key in (metadata.sensitive or ())) for key, value in (metadata.properties or {}).items()]
    return subject.render("update", text=laid_out(subject.schema.schema or ""), properties=rows)


@pages.post(f"{SUBJECT}/check")
def check(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    _require_readable(request, subject.name, candidate := _candidate(request, subject))
    return _judged(request, subject.backend, subject.name, candidate, refusal="")


@pages.post(f"{SUBJECT}/update")
def update(request: PageRequest) -> Response:
    backend, subject = backend_to_change(request), OpenedSubject(request)
    return _register(
        request, backend, subject.name, _candidate(request, subject), known=[one.number for one in subject.live]
    )


@pages.post(f"{SUBJECT}/delete")
def delete(request: PageRequest) -> Response:
    backend, subject, form = backend_to_change(request), OpenedSubject(request).name, request.form
    form.required("reason", "A reason")
    number, permanent, force = form.integer("version"), form.flag("permanent"), form.flag("force")
    change: dict[str, Any] = {"permanent": permanent}
    if number is None:
        with backend.recorded("subject.delete", subject, change):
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
        notice = f"Nothing changed: this schema is already version {version}."
    else:
        notice = f"Registered{f' as version {version}' if version else ''}, with ID {reply.id}."
        if warnings:
            verdict, page = Verdict(is_compatible=True, warnings=warnings), request.link("subjects", subject)
            values: dict[str, Any] = {"format": candidate.schema_type, "registered": notice, "page": page}
            return request.render("subjects/verdict.html", verdict=verdict, **values)
    return request.redirect(request.link("subjects", subject, version=version in (known or ()) and version), notice)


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
        record = _parsed_name(request, context, _candidate(request, None))
    name = strategy.subject(topic, "key" if form.text("part") == "key" else "value", record)
    return names.checked_subject(names.qualify(context, name))


def _parsed_name(request: PageRequest, context: str, candidate: SchemaRequest) -> str | None:
    source = source_of(request, context, candidate)
    return request.decide(lambda tx: tx.compute(source.key, name_of, source, costly=is_costly(source)))


def _require_readable(request: PageRequest, subject: str, candidate: SchemaRequest) -> None:
    """By default a registry takes any text as a document, as Apicurio does. A slip in a form should still be caught."""
    if candidate.schema_type not in RECORD_FORMATS and candidate.id is None:
        _parsed_name(request, names.context_of(subject), candidate)


def _candidate(request: PageRequest, base: OpenedSubject | None) -> SchemaRequest:
    """`base` is the version that the form was filled from."""
    form = request.form
    form.required("schema", "A schema")
    references = tuple(_reference(*map(str.strip, row)) for row in form.rows("ref_name", "ref_subject", "ref_version"))
    rows = [
        (key.strip(), value, kind)
        for key, value, kind in form.rows("meta_key", "meta_value", "meta_kind")
        if key or value
    ]
    if not all(key for key, _, _ in rows):
        raise BadRequest("Each metadata property needs a key.")
    stored = without_version(base.schema.metadata if base else None)
    given = Metadata(stored.tags, {key: value for key, value, _ in rows}, [key for key, _, kind in rows if kind])
    metadata = unmasked(given, stored)
    # With none given, a registry carries over the latest version's.
    inherited = metadata == stored and (base is None or base.shown == base.current)
    return SchemaRequest(
        form.exact("schema").removeprefix("\ufeff"),
        base.format if base else form.text("format", "AVRO"),
        references or None,
        None if inherited else metadata,
        id=form.integer("import_id"),
        version=form.integer("import_version"),
    )


def _reference(name: str, subject: str, version: str) -> Reference:
    if not (name and subject and (number := as_integer(version))):
        raise BadRequest("Each reference needs a name, a subject and a version number.")
    return Reference(name, subject, number)
