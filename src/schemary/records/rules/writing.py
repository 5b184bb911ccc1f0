"""A record's way from JSON to its payload: the domain rules, the codec, the encoding rules."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from schemary.contracts.ciphertext import FIELD_RULE, PAYLOAD_RULE
from schemary.contracts.errors import RuleFailed, RuleTooCostly
from schemary.contracts.walker import FieldWalker, Leaf
from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue, Unsupported
from schemary.formats.text import record_json
from schemary.model.contracts import Rule, parameter_of
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.contract import Contract, encrypts
from schemary.records.rules.encryption import Cryptor, with_room_for_ciphertext
from schemary.records.rules.keys import Keys
from schemary.records.rules.outcomes import RuleRefusal, without_values
from schemary.records.rules.secrecy import leaks
from schemary.records.rules.selection import is_condition, named, on_failure, on_success, rules_for

_REDACTED = "<REDACTED>"
_Steps = Sequence[tuple[Rule, Callable[[Any, int], Any]]]


class WriteRules:
    """Raises `Unsupported` if a rule cannot be carried out, whatever its onFailure: it may guard a secret."""

    def __init__(self, schema: RecordSchema, message: str | None, contract: Contract, keys: Keys) -> None:
        self._plaintext = schema.codec(message)
        schema = with_room_for_ciphertext(schema)
        self._schema, self._message, self._contract, self._keys = schema, message, contract, keys
        self._codec = schema.schema.numeric_codec(message)
        self._is_json = schema.format == "JSON"
        self._cryptors: list[tuple[Rule, Cryptor]] = []
        self._walkers: list[FieldWalker] = []
        if encrypts(schema.rule_set) or contract.demands:
            for leak in leaks(schema, message, contract.demands):
                raise Unsupported(f"Nothing was produced: {leak}")
        domain = self._steps(rules_for(schema.rule_set, "domain_rules", "WRITE"), self._domain_step)
        first = next((at for at, (rule, _) in enumerate(domain) if rule.type == FIELD_RULE), len(domain))
        self._in_the_clear, self._encrypting = domain[:first], domain[first:]
        self._encoding = self._steps(rules_for(schema.rule_set, "encoding_rules", "WRITE"), self._encoding_step)
        self._mends_json = self._is_json and not all(is_condition(rule) for rule, _ in self._in_the_clear)

    def fetch_keys(self) -> None:
        """So that a key which cannot be had stops the first record, and not each in turn."""
        for rule, cryptor in self._cryptors:
            try:
                cryptor.key_for_writing()
            except SchemaryError as error:
                raise _impossible(rule, error) from None

    def encode(self, value: Any) -> bytes:
        """Raises `InvalidValue`, of which `RuleRefusal` is a kind."""
        try:
            return self._encode(value)
        except RuleRefusal:
            raise
        except RecursionError:
            raise InvalidValue("the value is nested too deeply") from None
        except InvalidValue as error:
            raise self._discreet(error, value) from None

    def _encode(self, value: Any) -> bytes:
        # A transform may be what makes a JSON value fit its schema, so until then only its size is needed.
        payload = ascii(value).encode() if self._mends_json else self._plaintext.encode(value)
        if self._in_the_clear or self._encrypting:
            # Decoded, it has its defaults, and each field under one name.
            given, size = value if self._is_json else self._codec.decode(payload), len(payload)
            record = self._run(self._in_the_clear, given, size)
            if record is not given or self._mends_json:
                payload = self._plaintext.encode(record)
            if self._encrypting:
                payload = self._encrypted(record, size)
        encoded: bytes = self._run(self._encoding, payload, len(payload))
        return encoded

    def redacted(self, value: Any) -> bytes:
        """As JSON for a dead-letter topic, without what is to be encrypted. Raises `InvalidValue` unless it fits."""
        try:
            record = self._codec.decode(self._codec.encode(value))
        except InvalidValue as error:
            raise self._discreet(error, value) from None
        if self._encoding:
            return record_json.dumps(_REDACTED)
        if rules := [rule for rule, _ in self._cryptors]:
            tags = [tag for rule in rules for tag in rule.tags or ()] if all(rule.tags for rule in rules) else None
            walk = FieldWalker(self._schema.schema, self._schema.metadata, tags, self._message)
            record = walk(record, lambda leaf, secret, holder: None if secret is None else _REDACTED)
        return record_json.dumps(record)

    def _encrypted(self, record: Any, size: int) -> bytes:
        if not self._is_json:
            return self._codec.encode(self._run(self._encrypting, record, size))
        # The schema's patterns and lengths are for the plaintext, so the result is not validated. They also tell a
        # union's branches apart, so ciphertext can hide a branch's fields from the next rule and from every reader.
        encrypted = self._run(self._encrypting, record, size)
        if any(_count(walk, encrypted) < _count(walk, record) for walk in self._walkers):
            raise InvalidValue("once it is encrypted, the value fits no branch that has its encrypted fields")
        return record_json.dumps(encrypted)

    def _run(self, steps: _Steps, record: Any, size: int) -> Any:
        for rule, step in steps:
            try:
                record = step(record, size)
            except (RuleFailed, InvalidValue) as error:
                action = on_failure(rule, "WRITE")
                if action != "NONE" or rule.type in (FIELD_RULE, PAYLOAD_RULE):
                    cause = self._discreet(error, None) if isinstance(error, InvalidValue) else error
                    raise self._refusal(rule, f"failed: {cause}", action) from None
            except RuleTooCostly as error:
                raise self._refusal(rule, f"was stopped: {error}", "ERROR") from None
            except SchemaryError as error:
                raise _impossible(rule, error) from None
            else:
                if rule.on_success and (action := on_success(rule, "WRITE")) != "NONE":
                    raise self._refusal(rule, f"succeeded, and its onSuccess is {action}", action)
        return record

    def _discreet(self, error: InvalidValue, value: Any) -> InvalidValue:
        return without_values(error, value) if self._cryptors else error

    def _refusal(self, rule: Rule, outcome: str, action: str) -> RuleRefusal:
        topic = parameter_of(rule, self._schema.metadata, "dlq.topic") if action == "DLQ" else None
        if action == "DLQ" and not topic:
            outcome += "; it has no dlq.topic to copy the record to"
        return RuleRefusal(f"{named(rule)} {outcome}", rule.name, topic, self._contract.subjects[0])

    def _steps(self, rules: Sequence[Rule], step_for: Callable[[Rule], Callable[[Any, int], Any] | None]) -> _Steps:
        steps = []
        for rule in rules:
            try:
                if step := step_for(rule):
                    steps.append((rule, step))
            except SchemaryError as error:
                raise _impossible(rule, error) from None
        return steps

    def _domain_step(self, rule: Rule) -> Callable[[Any, int], Any] | None:
        schema = self._schema
        if rule.type != FIELD_RULE:
            from schemary.records.rules.executors import step_for

            return step_for(rule, schema.schema, schema.metadata, self._message)
        if is_condition(rule) or not (walk := FieldWalker(schema.schema, schema.metadata, rule.tags, self._message)):
            return None
        self._walkers.append(walk)
        encrypt = self._cryptor(rule).encrypt_field
        return lambda record, size: walk(record, encrypt)

    def _encoding_step(self, rule: Rule) -> Callable[[Any, int], Any]:
        if rule.type != PAYLOAD_RULE or is_condition(rule):
            raise Unsupported("Schemary has no executor for such an encoding rule")
        encrypt = self._cryptor(rule).encrypt
        return lambda payload, size: encrypt(payload)

    def _cryptor(self, rule: Rule) -> Cryptor:
        cryptor = Cryptor(rule, self._schema, self._contract.subjects, self._keys)
        self._cryptors.append((rule, cryptor))
        return cryptor


def _impossible(rule: Rule, error: SchemaryError) -> Unsupported:
    return Unsupported(f"Cannot produce: {named(rule)} cannot be carried out: {str(error).rstrip('.')}.")


def _count(walk: FieldWalker, record: Any) -> int:
    met = []

    def meet(leaf: Leaf, value: Any, holder: Any) -> Any:
        met.append(leaf)
        return value

    with suppress(InvalidValue):
        walk(record, meet)
    return len(met)
