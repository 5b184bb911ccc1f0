"""The admission checks that compare a schema with the versions that it would follow."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from schemary.formats.findings import Comparison, Finding, flattened
from schemary.formats.levels import NO_SEVERITIES, baselines
from schemary.formats.schema import Schema
from schemary.formats.source import Source
from schemary.model import names
from schemary.model.contracts import RESERVED_PROPERTY, Metadata, property_of
from schemary.registry.engine.schema_rows import Policy, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis, severities
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.inheritance import ALWAYS_INCOMPATIBLE, common_level
from schemary.registry.subjects.references import reached, source_of
from schemary.registry.subjects.retired import former_users


def check_reserved_fields(tx: Transaction, new: Admission) -> Comparison | None:
    if not new.config.validate_fields:
        return None
    return Comparison(_reserved(tx, new.candidate.source, new.candidate.metadata, new.earlier))


def check_always_incompatible(tx: Transaction, new: Admission) -> Comparison | None:
    if new.level != ALWAYS_INCOMPATIBLE or not new.peers:
        return None
    message = "The strategy ALWAYS_INCOMPATIBLE allows no schema after the first."
    return Comparison([refusal(ALWAYS_INCOMPATIBLE, "", new.peers, message, "Set another strategy or level.")])


def check_level(tx: Transaction, new: Admission) -> Comparison | None:
    state, level = tx.state, common_level(new.level)
    needed = baselines(new.peers, level)
    if len(needed) == 1:
        needed = [*former_users(tx, new), *needed]
    history = [(version.number, source_of(state, state.content(version))) for version in needed]
    if not history and not new.validate:
        return None
    lenient = new.config.compatibility_policy == "LENIENT"
    own = severities.in_force(state, new.subject) if state.rows(Policy) else NO_SEVERITIES
    source, written = new.candidate.source, new.candidate.written
    result = analysis.compared(
        tx, source, history, level, validate=new.validate, lenient=lenient, explain=new.explain, severities=own
    )
    if result.findings and written is not None and written != source.text:
        # Positions and patches are of use only in the text that the author has.
        source = Source(source.format, written, source.references)
        as_written = analysis.compared(
            tx, source, history, level, validate=False, lenient=lenient, explain=new.explain, severities=own
        )
        result = as_written if as_written.findings else result
    if (result.findings or result.warnings) and not tx.caller.unrestricted:
        theirs = [each for version in needed for each in state.content(version).references]
        involved = reached(state, names.context_of(new.subject), [*new.candidate.references, *theirs])
        return _without_secrets(tx, result, involved)
    return result


def _without_secrets(tx: Transaction, comparison: Comparison, subjects: Iterable[str]) -> Comparison:
    """Findings and their examples spell out referenced schemas, so they are for those who may read them all."""
    if (closed := next((subject for subject in subjects if not tx.may("read", subject)), None)) is None:
        return comparison
    message = f"The details are withheld, since they may show the referenced subject '{closed}'."
    hint = "Ask for READ on that subject, and check again."

    def bare(findings: list[Finding]) -> list[Finding]:
        kept = {(each.kind, each.direction, each.version, each.passes_if_lenient): None for each in flattened(findings)}
        withheld = Finding(kind="", path="", direction="backward", message=message, hint=hint, no_example=message)
        return [
            replace(withheld, kind=kind, direction=direction, version=version, passes_if_lenient=lenient)
            for kind, direction, version, lenient in kept
        ]

    return Comparison(bare(comparison.findings), bare(comparison.warnings))


def _reserved(tx: Transaction, source: Source, metadata: Metadata | None, earlier: Sequence[Version]) -> list[Finding]:
    now = _reserved_names(metadata)
    before = _reserved_names(tx.state.content(earlier[-1]).metadata) if earlier else set()
    used = now & analysis.ask(tx, source, Schema.top_level_fields) if now else set()
    return [
        refusal(
            "RESERVED_FIELD_REMOVED",
            name,
            earlier,
            f"The name '{name}' is no longer reserved, so a later version could give it a new meaning.",
            f"Keep '{name}' in the metadata property {RESERVED_PROPERTY}.",
        )
        for name in sorted(before - now)
    ] + [
        refusal(
            "FIELD_CONFLICTS_WITH_RESERVED_FIELD",
            name,
            earlier,
            f"The field '{name}' has a name that {RESERVED_PROPERTY} reserves.",
            "Give the field another name.",
        )
        for name in sorted(used)
    ]


def _reserved_names(metadata: Metadata | None) -> set[str]:
    return {name.strip() for name in (property_of(metadata, RESERVED_PROPERTY) or "").split(",")} - {""}


def refusal(kind: str, path: str, earlier: Sequence[Version], message: str, hint: str) -> Finding:
    return Finding(
        kind=kind,
        path=path,
        direction="backward",
        version=earlier[-1].number if earlier else None,
        message=message,
        hint=hint,
        no_example="A setting refuses this, not a record.",
    )
