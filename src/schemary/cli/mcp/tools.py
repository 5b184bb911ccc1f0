"""The tools. Each does what the command of its name does, and its docstring is what an agent is told."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from schemary.cli.connection import connection
from schemary.cli.differences import as_data
from schemary.cli.mcp.bounds import fitting, fitting_findings
from schemary.cli.mcp.finding import get, search
from schemary.cli.mcp.impact import impact
from schemary.cli.mcp.inputs import (
    AnySchema,
    Arguments,
    Candidate,
    Include,
    References,
    Subject,
    Type,
    in_folder,
    loader_for,
    located,
    read_any,
    registry_request,
)
from schemary.cli.mcp.server import Tool
from schemary.cli.offline.inspecting import changes_between, sample_of
from schemary.cli.offline.lint import LintRun
from schemary.cli.registry import verdicts
from schemary.cli.subjects import suggesting
from schemary.client.errors import Conflict, NotFound
from schemary.errors import SchemaryError
from schemary.formats.findings import Finding
from schemary.formats.levels import LEVELS
from schemary.model.inheritance import DEFAULT_LEVEL
from schemary.offline import checking, linting


class Diff(Arguments):
    old: AnySchema
    new: AnySchema
    type: Type = ""
    include: Include = []


class Differences(Struct):
    changes: list[dict[str, Any]]
    lines: list[str]
    omitted: int


def diff(given: Diff) -> Differences:
    """List the fields that were added, removed or changed between two schemas. Use check to learn what breaks.

    If no field changed and the schemas still differ, lines has a unified diff. omitted counts what did not fit.
    """
    loader = loader_for(given.type, given.include)
    changes, lines = changes_between(read_any(loader, given.old).source, read_any(loader, given.new).source)
    shown_changes, shown_lines = fitting(list(map(as_data, changes))), fitting(lines)
    return Differences(shown_changes, shown_lines, len(changes) + len(lines) - len(shown_changes) - len(shown_lines))


class Sample(Arguments):
    schema: AnySchema
    message: Annotated[str, Meta(description="Which Protobuf message. By default the first.")] = ""
    type: Type = ""
    include: Include = []


class Sampled(Struct):
    record: Any


def sample(given: Sample) -> Sampled:
    """Make up one valid record of a schema, as JSON, for a test or an example. It is not read from any topic."""
    source = read_any(loader_for(given.type, given.include), given.schema, validate=True).source
    return Sampled(sample_of(source, given.message or None))


class Findings(Struct, omit_defaults=True):
    passes: bool
    findings: list[Finding]
    warnings: list[Finding]
    omitted: int = 0
    messages: list[str] = []

    @classmethod
    def of(
        cls, passes: bool, findings: Sequence[Finding], warnings: Sequence[Finding], messages: Sequence[str] = ()
    ) -> "Findings":
        """`messages` are for a registry that gives no findings."""
        errors, others = fitting_findings(findings), fitting_findings(warnings)
        omitted = len(findings) + len(warnings) - len(errors) - len(others)
        return cls(passes, errors, others, omitted, [] if findings or passes else fitting(messages))


class Lint(Arguments):
    schema: Candidate
    type: Type = ""
    include: Include = []


def lint(given: Lint) -> Findings:
    """Find what in a schema would make a later change break, such as an enum with no default. It needs no registry.

    The path may also be a folder of schemas. Each finding has a hint that says what to edit.
    """
    (path, text), include = located(given.schema), list(map(in_folder, given.include))
    if text is not None:
        result = linting.lint(text, type=given.type or None, include=include)
        return Findings.of(bool(result), result.findings, result.warnings)
    run = LintRun([path], {}, None, given.type or None, include)
    reports = run.reports()
    if run.failed or not reports:
        raise SchemaryError("\n".join(run.failed) or f"Found no schema to lint in {path}.")
    findings = [finding for report in reports for finding in report.findings]
    return Findings.of(not findings, findings, [warning for report in reports for warning in report.warnings])


class Check(Arguments):
    schema: Candidate
    subject: Subject | None = None
    against: Annotated[list[AnySchema], Meta(max_length=100, description="Earlier versions, oldest first.")] = []
    level: Annotated[str, Meta(description=f"With against: one of {', '.join(LEVELS)}.")] | None = None
    type: Type = ""
    references: References = []
    include: Include = []


def check(given: Check) -> Findings:
    """Check whether a new schema is compatible, without registering it.

    With subject, the registry judges it as a registration would, under that subject's settings. With against, it is
    compared with those earlier versions, at BACKWARD unless level says otherwise. Each finding has the position, a
    record that breaks, and a hint with the edit that would pass; patch or edits hold that edit where it is definite.
    """
    if given.against and not given.subject:
        loader = loader_for(given.type, given.include)
        versions = [*(read_any(loader, each) for each in given.against), checking.read(loader, *located(given.schema))]
        level = (given.level or DEFAULT_LEVEL).upper()
        local = checking.verdict_on_files(versions, level, lenient=False, severities={})
        return Findings.of(local.is_compatible, local.findings, local.warnings)
    if given.against or given.level or not given.subject:
        raise SchemaryError("Give either a subject, which has its own level, or earlier versions in against.")
    settings = connection()
    client, subject = settings.registry(), settings.subject(given.subject)
    file, request = registry_request(subject, given.schema, given.type, given.references)
    verdict = client.check(subject, request, explain=True)
    verdicts.place(client, subject, request, file, given.type or None, verdict)
    result = Findings.of(verdict.is_compatible, verdict.findings or (), verdict.warnings or (), verdict.messages or ())
    try:
        with suggesting(given.subject):
            client.versions(subject)
    except NotFound as error:
        # A mistyped subject would otherwise pass for a compatible change.
        result.messages.append(f"The schema was compared with no earlier version. {error}")
    return result


class Register(Arguments):
    subject: Subject
    schema: Candidate
    type: Type = ""
    references: References = []


class Registration(Struct):
    subject: str
    version: int | None
    id: int | None
    warnings: list[Finding]


def register(given: Register) -> Registration:
    """Register a schema as a subject's next version, which producers may then start to use. Run check first.

    A schema that the subject already has keeps its version. An incompatible one is refused, with the findings.
    """
    settings = connection()
    client, subject = settings.registry(), settings.subject(given.subject)
    file, request = registry_request(subject, given.schema, given.type, given.references)
    verdict = verdicts.before_registering(client, subject, request, normalize=False, required=False)
    verdicts.place(client, subject, request, file, given.type or None, verdict)
    try:
        reply = client.register(subject, request)
    except Conflict:
        if not verdict.findings:
            raise
        findings = msgspec.json.encode(fitting_findings(verdict.findings)).decode()
        raise SchemaryError(f"The schema was not registered under {subject}. The findings: {findings}") from None
    version = reply.version or client.lookup(subject, request).version
    return Registration(given.subject, version, reply.id, fitting_findings(verdict.warnings or ()))


READING = (
    Tool(search, "Search the registry"),
    Tool(get, "Get a schema"),
    Tool(diff, "Compare two schemas"),
    Tool(sample, "Make a sample record"),
    Tool(lint, "Lint a schema"),
    Tool(check, "Check compatibility"),
    Tool(impact, "Find what a change would break"),
)
CHANGING = (Tool(register, "Register a schema", read_only=False),)
