"""A schema that a consumer sends, and whether it can read a subject's versions."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from schemary.api.consumers import ReaderRequest
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Finding, flattened
from schemary.formats.needs import NEEDED_FIELD_REMOVED
from schemary.formats.source import Source, is_costly
from schemary.formats.table import RECORD_FORMATS
from schemary.model import consumers, names
from schemary.model.consumers import Reader
from schemary.model.errors import Invalid
from schemary.registry.consumers.comparing import comparisons
from schemary.registry.engine.schema_rows import LATEST, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import SubjectNotFound
from schemary.registry.subjects import queries
from schemary.registry.subjects.compatibility import without_secrets
from schemary.registry.subjects.references import pinned, reached, source_of, source_with

MAX_LABEL = 255
"""Characters in a consumer's group or owner."""


class Reading(NamedTuple):
    unreadable: list[int]
    comparison: Comparison
    """Each finding once, against the newest version that has it."""


def latest_of(tx: Transaction, subject: str) -> Version:
    if (latest := queries.pick(tx.state.subjects.get(subject, ()), LATEST)) is None:
        raise SubjectNotFound(subject)
    return latest


def prepared(tx: Transaction, subject: str, request: ReaderRequest) -> Reader:
    """The request as it would be stored, once it is known to be valid."""
    format, context = request.schema_type, names.context_of(subject)
    if format not in RECORD_FORMATS:
        raise InvalidSchema(f"a consumer's schema is one of {', '.join(RECORD_FORMATS)}, not {format[:100]!r}")
    text = request.schema.removeprefix("\ufeff").replace("\r\n", "\n").rstrip() + "\n"
    if text.isspace():
        raise InvalidSchema("the schema is empty")
    group, owner = _label("group", request.group), _label("owner", request.owner)
    references = pinned(tx, context, request.references, deleted=False)
    imports = request.imports | consumers.imports_of(source_with(tx.state, context, format, text, references))
    # As stored, so that a great many empty files count too.
    consumers.require_small(len(text) + len(msgspec.json.encode((imports, references))))
    source = Source(format, text, consumers.sources_of(format, imports))
    fingerprint = tx.compute(("reader", source.key), _fingerprint_if_valid, source, costly=is_costly(source))
    return Reader(
        digest=sha256(fingerprint + msgspec.json.encode((group, owner))).hexdigest()[:32],
        schema_type=format,
        schema=text,
        references=references,
        imports=imports,
        copied_subjects=tuple(sorted(set(reached(tx.state, context, references)))),
        group=group,
        owner=owner,
        declared_at=tx.now,
    )


def reading(tx: Transaction, reader: Reader, versions: Sequence[Version]) -> Reading:
    """The versions are of one subject, oldest first."""
    state, source = tx.state, reader.source()
    written = {version.number: source_of(state, state.content(version)) for version in reversed(versions)}
    plain = dict(zip(written, comparisons(tx, source, list(written.values()), "backward", explain=False), strict=True))
    # Examples cost far more than verdicts, and a long history repeats the same few findings.
    newest = {_identity(each): number for number in reversed(plain) for each in plain[number].findings}
    telling = sorted({versions[-1].number, *newest.values()}, reverse=True)
    explained = comparisons(tx, source, [written[number] for number in telling], "backward", explain=True)
    findings: dict[tuple[str, ...], Finding] = {}
    warnings: dict[tuple[str, ...], Finding] = {}
    for number, comparison in zip(telling, explained, strict=True):
        for kept, found in ((findings, comparison.findings), (warnings, comparison.warnings)):
            for each in found:
                also = [replace(other, version=number) for other in each.also]
                kept.setdefault(_identity(each), replace(each, version=number, also=also))
    references = [each for version in versions for each in state.content(version).references]
    involved = [*reader.copied_subjects, *reached(state, names.context_of(versions[0].subject), references)]
    shown = without_secrets(tx, Comparison(list(findings.values()), list(warnings.values())), involved)
    return Reading(sorted(number for number, comparison in plain.items() if comparison.findings), shown)


def unwritten(tx: Transaction, reader: Reader, version: Version) -> list[str]:
    """The fields that the reader declares and the version lacks, which is what a misspelt name looks like."""
    source, content = reader.source(), tx.state.content(version)
    if not all(tx.may("read", each) for each in reached(tx.state, content.context, content.references)):
        return []
    written = source_of(tx.state, content)
    # They are what the version would drop, had the reader's own schema been the one before it.
    (comparison,) = comparisons(tx, written, [source], "forward", latest=source, explain=False)
    shown = without_secrets(tx, comparison, reader.copied_subjects)
    return [each.path for each in flattened(shown.findings) if each.kind == NEEDED_FIELD_REMOVED and each.path]


def _identity(finding: Finding) -> tuple[str, ...]:
    return finding.kind, finding.path, finding.message


def _fingerprint_if_valid(source: Source) -> bytes:
    _validate(source)
    return consumers.fingerprint(source)


def _validate(source: Source) -> None:
    for imported in source.references.values():
        _validate(imported)
    source.validate()


def _label(what: str, text: str | None) -> str | None:
    if text and (len(text) > MAX_LABEL or not text.isprintable()):
        raise Invalid(f"A consumer's {what} is one line of at most {MAX_LABEL} characters.")
    return text or None
