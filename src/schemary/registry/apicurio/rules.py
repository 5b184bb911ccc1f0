"""Apicurio's three rules: how each is set, and the checks of VALIDITY and INTEGRITY, which bind every dialect.

COMPATIBILITY is the level that every dialect shares.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, get_args

from schemary.formats.errors import InvalidSchema
from schemary.formats.levels import LEVELS
from schemary.formats.source import Source, is_costly
from schemary.formats.table import RECORD_FORMATS, schema_class
from schemary.model import names
from schemary.model.errors import Invalid
from schemary.registry.apicurio.errors import Cause, Missing, RuleViolated, Taken
from schemary.registry.engine.schema_rows import Config, Policy, Scoped
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis, configuring
from schemary.registry.subjects.hooks import Admission
from schemary.registry.subjects.inheritance import common_level, nearest
from schemary.registry.subjects.proposals import Candidate

RuleType = Literal["VALIDITY", "COMPATIBILITY", "INTEGRITY"]

_FIELDS: dict[RuleType, tuple[type[Scoped], str]] = {
    "VALIDITY": (Policy, "validity"),
    "COMPATIBILITY": (Config, "compatibility_level"),
    "INTEGRITY": (Policy, "integrity"),
}
_CHOICES: dict[RuleType, tuple[str, ...]] = {
    "VALIDITY": ("NONE", "SYNTAX_ONLY", "FULL"),
    "COMPATIBILITY": tuple(LEVELS),
    "INTEGRITY": ("NONE", "FULL", "REFS_EXIST", "ALL_REFS_MAPPED", "NO_DUPLICATES", "NO_CIRCULAR_REFERENCES"),
}
RULE_TYPES: tuple[RuleType, ...] = get_args(RuleType)


def own(tx: Transaction, scope: str) -> dict[RuleType, str]:
    """The rules that are set on the scope itself."""
    configuring.require(tx, "describe_configs", scope)
    values = {rule: getattr(tx.state.get(kind, scope), field, None) for rule, (kind, field) in _FIELDS.items()}
    return {rule: common_level(value) for rule, value in values.items() if value}


def applying(state: State, scope: str, rule: RuleType) -> str | None:
    kind, field = _FIELDS[rule]
    value: str | None = nearest(state, kind, scope, field)[0]
    return value


def get(tx: Transaction, scope: str, rule: RuleType) -> str:
    if value := own(tx, scope).get(rule):
        return value
    raise Missing("Rule", f"{rule} on {names.describe(scope)}")


def create(tx: Transaction, scope: str, rule: RuleType, value: str, format: str | None) -> None:
    """`format` is the artifact's, if the scope is one."""
    configuring.require(tx, "alter_configs", scope)
    if rule in own(tx, scope):
        raise Taken("Rule", f"{rule} on {names.describe(scope)}")
    put(tx, scope, rule, checked(rule, value, format))


def update(tx: Transaction, scope: str, rule: RuleType, value: str | None, format: str | None = None) -> None:
    """None deletes it."""
    configuring.require(tx, "alter_configs", scope)
    get(tx, scope, rule)
    put(tx, scope, rule, None if value is None else checked(rule, value, format))


def delete_all(tx: Transaction, scope: str) -> None:
    configuring.require(tx, "alter_configs", scope)
    for rule in own(tx, scope):
        put(tx, scope, rule, None)


def put(tx: Transaction, scope: str, rule: RuleType, value: str | None) -> None:
    kind, field = _FIELDS[rule]
    (configuring.update_config if kind is Config else configuring.update_policy)(tx, scope, {field: value})


def checked(rule: RuleType, value: str, format: str | None = None) -> str:
    parts = [part.strip().upper() for part in (value.split(",") if rule == "INTEGRITY" else [value])]
    if not set(parts).issubset(_CHOICES[rule]):
        raise Invalid(f"The {rule} rule cannot be '{value}'. Its values are {', '.join(_CHOICES[rule])}.")
    if rule == "COMPATIBILITY" and format and parts != ["NONE"] and not schema_class(format).comparable:
        raise Invalid(f"{format} artifacts cannot be compared, so their COMPATIBILITY rule can only be NONE.")
    return ",".join(dict.fromkeys(parts))


def check_admission(tx: Transaction, new: Admission) -> None:
    """Refuse what VALIDITY or INTEGRITY forbids."""
    if not tx.state.rows(Policy):
        return
    subject, candidate = new.subject, new.candidate
    validity = applying(tx.state, subject, "VALIDITY") or "NONE"
    if validity != "NONE" and (problem := _problem(tx, candidate, full=validity == "FULL")):
        raise invalid(problem)
    integrity = (applying(tx.state, subject, "INTEGRITY") or "").split(",")
    if causes := list(_breaches(tx, candidate, integrity)):
        raise RuleViolated("INTEGRITY", causes)


def invalid(problem: InvalidSchema) -> RuleViolated:
    return RuleViolated("VALIDITY", [Cause(str(problem), problem.path or "/")])


def imports(tx: Transaction, source: Source) -> list[str]:
    """The names of the references that the text needs."""
    return tx.compute(("imports", source.key), _imports, source.format, source.text, costly=is_costly(source))


def _imports(format: str, text: str) -> list[str]:
    return schema_class(format).imports(text)


def _problem(tx: Transaction, candidate: Candidate, *, full: bool) -> InvalidSchema | None:
    if candidate.source.format in RECORD_FORMATS:
        return candidate.problem if full else None
    try:
        problem = analysis.printed(tx, candidate.source, normalize=False).problem
    except InvalidSchema as error:
        return error
    return problem if full else None


def _breaches(tx: Transaction, candidate: Candidate, integrity: list[str]) -> Iterator[Cause]:
    """REFS_EXIST and NO_CIRCULAR_REFERENCES always hold, since a reference can only be to a version that exists."""
    given = Counter(reference.name for reference in candidate.references)
    if "FULL" in integrity or "NO_DUPLICATES" in integrity:
        yield from (Cause(f"The reference '{name}' is given twice.", name) for name in given if given[name] > 1)
    # A record's schema that is valid has found all that it refers to.
    resolved = candidate.source.format in RECORD_FORMATS and not candidate.problem
    if ("FULL" in integrity or "ALL_REFS_MAPPED" in integrity) and not resolved:
        mapped = {name.partition("#")[0] for name in given}
        for name in imports(tx, candidate.source):
            if name not in mapped:
                yield Cause(f"The content refers to '{name}', which is not among its references.", name)
