"""Whether a schema may become a subject's next version. Checking and registering go through the same checks.

Grants and modes say who may write, and when. They are not about the schema, so they are not among the checks.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Finding
from schemary.formats.pulsar.info import Declared
from schemary.model import names
from schemary.model.contracts import property_of
from schemary.model.refusals import NOT_ADMITTED, RULE_KINDS, not_admitted, require_valid_rules
from schemary.registry.engine.schema_rows import LATEST, Config, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, Incompatible, NotPermitted, VersionNotFound
from schemary.registry.subjects import allocation, queries
from schemary.registry.subjects.hooks import Admission, Check, hooks_of
from schemary.registry.subjects.inheritance import config_for, default_level
from schemary.registry.subjects.proposals import Candidate, Proposal, find, prepared, resolved, with_contracts


class Outcome(NamedTuple):
    level: str
    comparison: Comparison


def request(
    tx: Transaction,
    subject: str,
    candidate: Candidate,
    earlier: Sequence[Version],
    *,
    level: str | None = None,
    declared: Declared | None = None,
    stored: Version | None = None,
    upload: bool = True,
    validate: bool = False,
    explain: bool = False,
) -> Admission:
    """Under the settings that apply to the subject, unless `level` replaces theirs."""
    state = tx.state
    config = config_for(state, subject)
    # The subject's format picks the default, or a schema of another format could slip in under NONE.
    format = state.content(earlier[-1]).format if earlier else candidate.source.format
    level = level or config.compatibility_level or default_level(state, subject, format)
    peers = earlier
    if group := config.compatibility_group:
        own = property_of(candidate.metadata, group)
        peers = [version for version in earlier if property_of(state.content(version).metadata, group) == own]
    return Admission(subject, candidate, config, level, earlier, peers, declared, stored, upload, validate, explain)


def require(tx: Transaction, new: Admission, *, skip_compatibility: bool = False) -> None:
    """Raise the first refusal."""
    checks = hooks_of(tx).admission_checks
    if skip_compatibility:
        checks = [each for each in checks if not (each.compares or each.forceable)]
    if findings := _run(tx, new, checks, raising=True).findings:
        require_valid_rules(findings)
        raise Incompatible(new.subject, new.level, findings)


def assess(tx: Transaction, new: Admission) -> Comparison:
    """It has findings exactly if `require` would refuse. A schema that is not valid is an error here too."""
    return _run(tx, new, hooks_of(tx).admission_checks, raising=False)


def compare(tx: Transaction, new: Admission) -> Comparison:
    """Compatibility alone, for a schema that is not asking to be added."""
    return _run(tx, new, [each for each in hooks_of(tx).admission_checks if each.compares], raising=False)


def check(tx: Transaction, subject: str, proposal: Proposal, number: int | None, *, explain: bool) -> Outcome:
    """Changes nothing. Given a version number, compares with that version alone, in the level's directions."""
    tx.require("read", subject)
    versions = tx.state.subjects.get(subject, ())
    earlier = _chosen(versions, number)
    config = config_for(tx.state, subject)
    candidate = _candidate(tx, subject, proposal, config)
    validate = config.validate_new_schemas is not False
    if not versions:
        with placed(tx, subject, None):
            new = request(tx, subject, candidate, earlier, validate=validate, explain=explain)
            return Outcome(new.level, assess(tx, new))
    new = request(tx, subject, candidate, earlier, validate=validate, explain=explain)
    return Outcome(new.level, _assess_unless_registered(tx, new) if number in (None, LATEST) else compare(tx, new))


@contextmanager
def placed(tx: Transaction, subject: str, group: str | None) -> Iterator[None]:
    """For a check: while this lasts, a new subject inherits from the group that registering would put it in."""
    group = group or allocation.group_by_prefix(tx.state, subject)
    if group == names.DEFAULT_GROUP or subject in tx.state.subjects:
        yield
        return
    mark = tx.mark()
    try:
        allocation.place(tx, subject, allocation.Details(group))
        yield
    finally:
        tx.roll_back(mark)


def require_shown(tx: Transaction, subject: str) -> None:
    if subject in tx.state.irregular and not queries.versions_of(tx, subject):
        raise NotPermitted(f"The name '{subject}' is taken by a schema that this API cannot show")


def check_name(tx: Transaction, new: Admission) -> None:
    require_shown(tx, new.subject)


def _run(tx: Transaction, new: Admission, checks: Sequence[Check], *, raising: bool) -> Comparison:
    findings: list[Finding] = []
    warnings: list[Finding] = []
    for each in checks:
        try:
            result = each.run(tx, new)
        except Conflict as error:
            if raising:
                raise
            return Comparison([*findings, not_admitted(str(error))], warnings)
        if result is not None:
            findings += result.findings
            warnings += result.warnings
            if each.conclusive and result.findings:
                break
    return Comparison(findings, warnings)


def _chosen(versions: Sequence[Version], number: int | None) -> list[Version]:
    if number is None:
        return queries.live(versions)
    found = queries.pick(versions, number)
    if found is None and number != LATEST:
        raise VersionNotFound(number)
    return [found] if found else []


def _candidate(tx: Transaction, subject: str, proposal: Proposal, config: Config) -> Candidate:
    """With the metadata and data-contract rules that registering would give it."""
    latest = queries.pick(tx.state.subjects.get(subject, ()), LATEST)
    proposal = with_contracts(proposal, config, tx.state.content(latest) if latest else None)
    if config.validate_new_schemas is False:
        return prepared(tx, subject, proposal, normalize=False, deleted=False)
    # Comparing will validate it, which saves printing a text that is never stored.
    source, references = resolved(tx, subject, proposal, deleted=False)
    return Candidate(source, proposal.text, references, proposal.metadata, proposal.rule_set)


def _assess_unless_registered(tx: Transaction, new: Admission) -> Comparison:
    """Registering a schema that the subject has adds nothing, so only its compatibility is left to ask about.

    Finding it costs more than the checks do, so that waits until one of them has refused.
    """
    try:
        result = assess(tx, new)
    except InvalidSchema:
        if _is_registered(tx, new):
            return compare(tx, new)
        raise
    if not result.findings:
        return result
    last = result.findings[-1]
    refused = last.kind in (NOT_ADMITTED, *RULE_KINDS) or last.lint or last.consumer or last.stored
    return compare(tx, new) if refused and _is_registered(tx, new) else result


def _is_registered(tx: Transaction, new: Admission) -> bool:
    return find(tx, new.candidate, queries.versions_of(tx, new.subject)) is not None
