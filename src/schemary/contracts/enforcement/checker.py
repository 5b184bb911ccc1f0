"""Checks the payloads of one schema against its contract, and lists what it cannot enforce."""

import re
from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Any

from schemary.contracts.cel.rule import run_on
from schemary.contracts.cel.values import Run
from schemary.contracts.enforcement.avro_reader import AvroReader
from schemary.contracts.enforcement.contract import Contract
from schemary.contracts.enforcement.json_reader import JsonReader
from schemary.contracts.enforcement.plaintext import BITS_IF_VALID, evidence
from schemary.contracts.enforcement.plan import Condition, Plan
from schemary.contracts.enforcement.reading import Reader, Violation, Visit
from schemary.contracts.errors import RuleFailed, RuleTooCostly
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.effort import NotQuick
from schemary.formats.errors import InvalidValue, Unsupported
from schemary.formats.jsonschema.schema import JsonSchema
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.source import is_costly
from schemary.model.enforcement import RuleStatus

_QUICK_BYTES = 16_384
"""A rule's budget grows with the record."""
_QUICK_RULE_CHARACTERS = 500_000
_PASSES_PER_RULE = 4
_RULE_CHARACTERS_PER_PASS = 3
_FALSE = "the condition is false"
_STEPS = re.compile(r"[^.\[\]{}<>]+").finditer


class RecordChecker:
    """`message` is a Protobuf message's full name. Raises `FormatError` if no record of the schema can be validated.

    Once a record's conditions have taken `seconds`, its check ends with `NotQuick`.
    """

    def __init__(self, contract: Contract, message: str | None = None, *, seconds: float = inf) -> None:
        schema, self._seconds = contract.version.source.parse(), seconds
        self.statuses: list[RuleStatus] = []
        self.has_secrets = False
        self.quick_bytes = schema.quick_record_bytes()
        """The size up to which checking any record is sure to be quick, or to end with `NotQuick`."""
        self.check: Callable[[bytes], None] = self._check_record
        """Takes a payload. Raises `InvalidValue` or `Violation`."""
        if contract.may_have_rules or contract.may_have_tags:
            self._follow(Plan(contract, message), message)
        else:
            self.check = schema.codec(message).validate

    def _follow(self, plan: Plan, message: str | None) -> None:
        self._conditions, self._payload_secret = plan.conditions, plan.payload_secret
        fields = [place.field for place in plan.layout.places]
        secret = {field.name for field in fields if plan.secret_of(field)}
        self._tagged = secret | {field.name for field in fields if field.tags or field.type_tags}
        reader = _reader(plan, message, has_tags=bool(self._tagged or plan.schema.tags()))
        self._read, self.has_secrets = reader.read, bool(plan.payload_secret or secret)
        if reason := plan.unreadable_because:
            self.check = self._check_ciphertext if plan.payload_secret else _pass
            unread = (RuleStatus(one.name, one.type, False, reason=reason) for one in reader.statuses if not one.field)
            self.statuses = [*plan.statuses, *unread]
        else:
            self.statuses = [*plan.statuses, *reader.statuses]
        if plan.enforced:
            self.quick_bytes = min(self.quick_bytes, _QUICK_BYTES if reader.is_quick else 0)

    def _check_record(self, payload: bytes) -> None:
        visits: list[Visit] = []
        try:
            record = self._read(payload, visits)
        except (InvalidValue, Violation) as error:
            # Whoever handles the record next has to know first of all whether it holds a secret in the clear.
            _require_ciphertext(visits)
            raise self._discreet(error) if isinstance(error, InvalidValue) else error from None
        size, conditions = len(payload), self._conditions
        deadline = monotonic() + self._seconds if visits or len(conditions) > 1 else None
        if visits:
            _require_ciphertext(visits)
        for condition in conditions:
            if not _holds(condition, run_on(size), record, None, deadline):
                raise Violation("rule", condition.name, f"breaks the rule {condition.name}: {_FALSE}")
        runs: dict[str, Run] = {}
        for checks, value, holder, element in visits:
            for condition in checks.conditions:
                run = runs.get(condition.name) or runs.setdefault(condition.name, run_on(size))
                if not _holds(condition, run, holder, value, deadline) and not element:
                    problem = f"{checks.path}: {_FALSE}" if checks.path else _FALSE
                    raise Violation("rule", condition.name, f"breaks the rule {condition.name}: {problem}")

    def _check_ciphertext(self, payload: bytes) -> None:
        secret = self._payload_secret
        assert secret
        if secret.may_be_ciphertext(payload) and not (evidence(payload) >= BITS_IF_VALID and self._is_valid(payload)):
            return
        if secret.rule is not None:
            raise Violation("unencrypted", secret.rule, f"breaks the rule {secret.rule}: the payload is not encrypted")
        self._check_record(payload)

    def _is_valid(self, payload: bytes) -> bool:
        try:
            self._read(payload, [])
        except Violation:
            return True
        except InvalidValue:
            return False
        return True

    def _discreet(self, error: InvalidValue) -> InvalidValue:
        """A reason may quote the value, and the rest of a path may hold a map's keys."""
        step = next((step for step in _STEPS(error.path) if step[0] in self._tagged), None)
        if step is None or ("missing" in error.reason and step.end() == len(error.path)):
            return error
        return InvalidValue("its value, which is tagged and so not shown, is not valid", error.path[: step.end()])


def weight(contract: Contract) -> int:
    """The characters that building its checker goes through: the schemas, and again for each rule."""
    versions = contract.version, *(one.latest for one in contract.subjects if one.latest)
    rules = contract.may_have_inline_rules + sum(len(contract.steps(version)) for version in versions)
    passes = 1 + contract.may_have_tags + _PASSES_PER_RULE * rules
    # A rule that tells fields apart is compiled for each, and so its own text is gone through as often.
    steps = (step for step in contract.steps(contract.version) if step.rule.type == "CEL_FIELD")
    passes += sum(len(step.rule.expr or "") for step in steps) // _RULE_CHARACTERS_PER_PASS
    return passes * sum(version.source.size for version in versions)


def is_quick_to_build(contract: Contract) -> bool:
    """Whether building its checker costs about as much as reading its schemas."""
    source = contract.version.source
    if weight(contract) > source.size + _QUICK_RULE_CHARACTERS:
        return False
    if source.format == "PROTOBUF" and contract.may_have_constraints:
        return False
    return source.format == "AVRO" or (not is_costly(source) and source.parse().has_quick_codec())


def rule_statuses(contract: Contract, message: str | None = None) -> list[RuleStatus]:
    """Which of the contract's rules and constraints a gateway enforces, and why it does not enforce the others."""
    return RecordChecker(contract, message).statuses


def _reader(plan: Plan, message: str | None, *, has_tags: bool) -> Reader:
    schema = plan.schema
    if isinstance(schema, AvroSchema):
        return AvroReader(plan, schema)
    if isinstance(schema, ProtobufSchema):
        # Protobuf's runtime is slow to load.
        from schemary.contracts.enforcement.protobuf_reader import ProtobufReader

        return ProtobufReader(plan, schema, message, has_tags=has_tags)
    if isinstance(schema, JsonSchema):
        return JsonReader(plan, schema, has_tags=has_tags)
    raise Unsupported(f"{schema.format} schemas do not describe records")


def _holds(condition: Condition, run: Run, record: Any, value: Any, deadline: float | None) -> bool:
    if deadline is not None and monotonic() > deadline:
        raise NotQuick
    try:
        return condition.cel.holds(run, record, value)
    except RuleFailed as error:
        raise Violation("rule", condition.name, f"breaks the rule {condition.name}: {error}") from None
    except RuleTooCostly as error:
        raise Violation("rule", condition.name, f"cannot be judged by the rule {condition.name}: {error}") from None


def _require_ciphertext(visits: list[Visit]) -> None:
    for checks, value, _, _ in visits:
        if (secret := checks.secret) and secret.rule is not None and not secret.may_be_ciphertext(value):
            predicate = f"breaks the rule {secret.rule}: {checks.path}: it is not encrypted"
            raise Violation("unencrypted", secret.rule, predicate)


def _pass(payload: bytes) -> None:
    """For a payload that a rule of an unknown type has encoded."""
