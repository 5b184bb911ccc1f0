"""The admission checks that compare a schema with the versions that it would follow."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from schemary.formats.findings import Comparison, Finding, flattened
from schemary.formats.levels import NO_SEVERITIES, baselines, undecided
from schemary.formats.schema import Schema
from schemary.model import names, refusals
from schemary.registry.engine.schema_rows import Policy, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis, severities, transitive
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.inheritance import ALWAYS_INCOMPATIBLE, common_level
from schemary.registry.subjects.references import reached, source_of
from schemary.registry.subjects.retired import former_users, highest_users
from schemary.registry.subjects.transitive import Numbered
from schemary.runtime.workers import TooCostly


def check_reserved_fields(tx: Transaction, new: Admission) -> Comparison | None:
    if not new.config.validate_fields:
        return None
    latest = new.earlier[-1] if new.earlier else None
    findings = refusals.reserved_fields(
        new.candidate.metadata,
        lambda: analysis.ask(tx, new.candidate.source, Schema.top_level_fields),
        latest=latest.number if latest else None,
        latest_metadata=tx.state.content(latest).metadata if latest else None,
    )
    return Comparison(findings)


def check_always_incompatible(tx: Transaction, new: Admission) -> Comparison | None:
    if new.level != ALWAYS_INCOMPATIBLE or not new.peers:
        return None
    return Comparison([refusals.always_incompatible(new.peers[-1].number)])


def check_level(tx: Transaction, new: Admission) -> Comparison | None:
    state, level = tx.state, common_level(new.level)
    needed = baselines(new.peers, level)
    former = former_users(tx, new) if needed else []
    if not needed and not new.validate:
        return None
    lenient = new.config.compatibility_policy == "LENIENT"
    own = severities.in_force(state, new.subject) if state.rows(Policy) else NO_SEVERITIES
    source = new.candidate.source
    whole = transitive.history_of(state, new.subject, needed) if len(needed) > 1 else None
    if whole and whole.is_long:
        terms = transitive.Terms(level, new.validate, lenient, new.explain, dict(own))
        try:
            kept = transitive.worth_comparing(tx, source, whole, terms)
        except TooCostly as error:
            return undecided(error, level, needed[-1].number)
        history = [(number, whole.sources[number]) for number in sorted({*kept, needed[-1].number})]
    else:
        history = list(whole.sources.items()) if whole else _numbered(state, needed)
    retired = _besides(state, former, history)
    result = analysis.compared(
        tx,
        source,
        history,
        level,
        validate=new.validate,
        lenient=lenient,
        explain=new.explain,
        severities=own,
        retired=retired,
    )
    if result.findings or (new.explain and result.warnings):
        # Positions and patches are of use only in the text that the author has, and hints only with unused numbers.
        former = [*former, *highest_users(tx, new)]
        for_hints = _besides(state, former, history)
        source = new.candidate.as_written()
        if source is not new.candidate.source or len(for_hints) > len(retired):
            shown = analysis.compared(
                tx,
                source,
                history,
                level,
                validate=False,
                lenient=lenient,
                explain=new.explain,
                severities=own,
                retired=for_hints,
            )
            result = shown if bool(shown.findings) == bool(result.findings) else result
    return for_caller(tx, new, result, [*former, *needed])


def for_caller(tx: Transaction, new: Admission, result: Comparison, compared: Sequence[Version]) -> Comparison:
    """As much of it as the caller may see, given what the candidate and the `compared` versions refer to."""
    if (result.findings or result.warnings) and not tx.caller.unrestricted:
        theirs = [each for version in compared for each in tx.state.content(version).references]
        involved = reached(tx.state, names.context_of(new.subject), [*new.candidate.references, *theirs])
        return without_secrets(tx, result, involved)
    return result


def _numbered(state: State, versions: Iterable[Version]) -> list[Numbered]:
    return [(version.number, source_of(state, state.content(version))) for version in versions]


def _besides(state: State, versions: Sequence[Version], history: Sequence[Numbered]) -> list[Numbered]:
    """Each of these versions once, unless `history` has it."""
    if not versions:
        return []
    compared = {number for number, _ in history}
    return _numbered(state, {each.number: each for each in versions if each.number not in compared}.values())


def without_secrets(tx: Transaction, comparison: Comparison, subjects: Iterable[str]) -> Comparison:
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
