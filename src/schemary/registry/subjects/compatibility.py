"""Whether a schema may follow a subject's versions, under the settings that apply to it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from schemary.formats.findings import Comparison, Finding
from schemary.formats.levels import baselines
from schemary.formats.pulsar.info import Declared
from schemary.formats.schema import Schema
from schemary.formats.source import Source
from schemary.model import names
from schemary.model.contracts import Metadata, Reference
from schemary.model.data_contracts import RESERVED_PROPERTY, property_of
from schemary.registry.engine.schema_rows import LATEST, Config, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import VersionNotFound
from schemary.registry.pulsar.declarations import type_changes
from schemary.registry.subjects import analysis, queries
from schemary.registry.subjects.inheritance import ALWAYS_INCOMPATIBLE, common_level, config_for, default_level
from schemary.registry.subjects.proposals import Proposal, resolved, with_contracts
from schemary.registry.subjects.references import reached, source_of


class Outcome(NamedTuple):
    level: str
    comparison: Comparison


def check(tx: Transaction, subject: str, proposal: Proposal, number: int | None, *, explain: bool) -> Outcome:
    """Changes nothing. Given a version number, compares with that version alone, in the level's directions."""
    tx.require("read", subject)
    versions = tx.state.subjects.get(subject, ())
    if number is None:
        earlier = queries.live(versions)
    elif found := queries.pick(versions, number):
        earlier = [found]
    elif number == LATEST:
        earlier = []
    else:
        raise VersionNotFound(number)
    config = config_for(tx.state, subject)
    source, references = resolved(tx, subject, proposal, deleted=False)
    metadata = proposal.metadata
    if config.compatibility_group or config.validate_fields:
        # Registration would fill in omitted metadata, and these settings read it.
        latest = queries.pick(versions, LATEST)
        metadata = with_contracts(proposal, config, tx.state.content(latest) if latest else None).metadata
    validate = config.validate_new_schemas is not False
    return evaluate(
        tx, subject, config, source, metadata, earlier, references=references, validate=validate, explain=explain
    )


def evaluate(
    tx: Transaction,
    subject: str,
    config: Config,
    source: Source,
    metadata: Metadata | None,
    earlier: Sequence[Version],
    *,
    references: Sequence[Reference] = (),
    validate: bool = False,
    explain: bool = False,
    declared: Declared | None = None,
) -> Outcome:
    """`earlier` is oldest first. `references` are those that `source` was made with."""
    state = tx.state
    # The subject's format picks the default, or a schema of another format could slip in under NONE.
    format = state.content(earlier[-1]).format if earlier else source.format
    level = config.compatibility_level or default_level(state, subject, format)
    findings = _reserved(tx, source, metadata, earlier) if config.validate_fields else []
    if group := config.compatibility_group:
        own = property_of(metadata, group)
        earlier = [version for version in earlier if property_of(state.content(version).metadata, group) == own]
    if level == ALWAYS_INCOMPATIBLE and earlier:
        message = "The strategy ALWAYS_INCOMPATIBLE allows no schema after the first."
        findings.append(_refusal(ALWAYS_INCOMPATIBLE, "", earlier, message, "Set another strategy or level."))
    rule = common_level(level)
    if changes := type_changes(tx, source, declared, earlier, rule):
        return Outcome(level, Comparison(findings + changes))
    needed = earlier if explain and rule != "NONE" else baselines(earlier, rule)
    history = [(version.number, source_of(state, state.content(version))) for version in needed]
    if not history and not validate:
        return Outcome(level, Comparison(findings))
    lenient = config.compatibility_policy == "LENIENT"
    result = analysis.compared(tx, source, history, rule, validate=validate, lenient=lenient, explain=explain)
    if (result.findings or result.warnings) and not tx.caller.unrestricted:
        involved = [*references, *(each for version in needed for each in state.content(version).references)]
        result = _without_secrets(tx, result, reached(state, names.context_of(subject), involved))
    return Outcome(level, Comparison(findings + result.findings, result.warnings) if findings else result)


def _without_secrets(tx: Transaction, comparison: Comparison, subjects: Iterable[str]) -> Comparison:
    """Findings and their examples spell out referenced schemas, so they are for those who may read them all."""
    if (closed := next((subject for subject in subjects if not tx.may("read", subject)), None)) is None:
        return comparison
    bare = {(finding.kind, finding.direction, finding.version): None for finding in comparison.findings}
    message = f"The details are withheld, since they may show the referenced subject '{closed}'."
    hint = "Ask for READ on that subject, and check again."
    return Comparison(
        [
            Finding(kind=kind, path="", direction=way, version=version, message=message, hint=hint, no_example=message)
            for kind, way, version in bare
        ]
    )


def _reserved(tx: Transaction, source: Source, metadata: Metadata | None, earlier: Sequence[Version]) -> list[Finding]:
    now = _reserved_names(metadata)
    before = _reserved_names(tx.state.content(earlier[-1]).metadata) if earlier else set()
    used = now & analysis.ask(tx, source, Schema.top_level_fields) if now else set()
    return [
        _refusal(
            "RESERVED_FIELD_REMOVED",
            name,
            earlier,
            f"The name '{name}' is no longer reserved, so a later version could give it a new meaning.",
            f"Keep '{name}' in the metadata property {RESERVED_PROPERTY}.",
        )
        for name in sorted(before - now)
    ] + [
        _refusal(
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


def _refusal(kind: str, path: str, earlier: Sequence[Version], message: str, hint: str) -> Finding:
    return Finding(
        kind=kind,
        path=path,
        direction="backward",
        version=earlier[-1].number if earlier else None,
        message=message,
        hint=hint,
        no_example="A setting refuses this, not a record.",
    )
