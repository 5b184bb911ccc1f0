"""A record's way from its payload to JSON: the encoding rules, the codec, migrations, the domain rules."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from schemary.contracts.ciphertext import FIELD_RULE, PAYLOAD_RULE, CannotDecrypt
from schemary.contracts.fields import ENCRYPTABLE
from schemary.contracts.walker import FieldWalker, Leaf
from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue, Unsupported
from schemary.formats.source import Source
from schemary.formats.text import record_json
from schemary.model.contracts import Rule
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.contract import Contract
from schemary.records.rules.encryption import Cryptor, with_room_for_ciphertext
from schemary.records.rules.format_values import values_of
from schemary.records.rules.keys import Keys
from schemary.records.rules.outcomes import CannotRead, Problem, without_values
from schemary.records.rules.selection import Mode, is_condition, named, on_failure, on_success, rules_for
from schemary.records.rules.values import Values

ENCRYPTED = "$encrypted"
"""The one key of the object that stands for what was not decrypted. Its value is the ciphertext, in base64."""


class _Reading:
    """What has come up while one record is read."""

    def __init__(self, size: int, *, zero_values: bool) -> None:
        self.size, self.zero_values = size, zero_values
        self.problems: dict[Problem, None] = {}
        self.ciphertexts: dict[str, str] = {}
        """Values that stay encrypted, with their base64. They are marked last, wherever rules have moved them."""

    def report(self, rule: Rule, text: str, mode: Mode = "READ", *, is_marked: bool = False) -> None:
        self.problems[Problem(text, on_failure(rule, mode) == "NONE", is_marked)] = None

    def shown(self, record: Any, schema: RecordSchema, message: str | None) -> Any:
        """What a rule made, in the form of any other record. Raises `InvalidValue` unless it fits the schema."""
        if self.ciphertexts and schema.format == "JSON":
            return record
        return schema.decode(message, schema.codec(message).encode(record), zero_values=self.zero_values)


class _Step(NamedTuple):
    rule: Rule
    run: Callable[[Any, _Reading], Any]
    mode: Mode = "READ"


class ReadRules:
    """Records are decrypted by the rules that they were written under, even when they are read as another version."""

    def __init__(self, schema: RecordSchema, message: str | None, contract: Contract, keys: Keys) -> None:
        schema = with_room_for_ciphertext(schema)
        self._schema, self._message, self._contract, self._keys = schema, message, contract, keys
        self._encoding = rules_for(schema.rule_set, "encoding_rules", "READ")
        self._cryptors: dict[str | None, Cryptor] = {}
        own = rules_for(schema.rule_set, "domain_rules", "READ")
        self._decrypts = any(rule.type == FIELD_RULE for rule in own)
        self._transforms = not all(rule.type == FIELD_RULE or is_condition(rule) for rule in own)
        reader = self._reader = with_room_for_ciphertext(contract.reader) if contract.reader else schema
        self._reader_message = message if message in reader.messages else next(iter(reader.messages), None)
        if reader is schema:
            self._before, self._after = self._steps(own, schema, message), []
        else:
            later = [rule for rule in rules_for(reader.rule_set, "domain_rules", "READ") if rule.type != FIELD_RULE]
            self._before = self._steps([rule for rule in own if rule.type == FIELD_RULE], schema, message)
            self._after = self._steps(later, reader, self._reader_message)
        self._migrations = [_migration(rule, mode) for rule, mode in contract.migrations]

    def read(self, payload: bytes, *, zero_values: bool) -> tuple[Any, list[Problem], bool]:
        """The value, its problems, and whether it holds ciphertext. Raises `InvalidValue` or `CannotRead`."""
        try:
            return self._read(payload, _Reading(len(payload), zero_values=zero_values))
        except RecursionError:
            raise InvalidValue("the value is nested too deeply") from None
        except InvalidValue as error:
            raise self._discreet(error) from None

    def _read(self, payload: bytes, reading: _Reading) -> tuple[Any, list[Problem], bool]:
        for rule in self._encoding:
            if rule.type != PAYLOAD_RULE:
                raise CannotRead(f"{named(rule)} cannot be carried out: Schemary has no executor for its type")
            try:
                payload = self._cryptor(rule).decrypt(payload)
            except SchemaryError as error:
                reading.report(rule, f"the payload was not decrypted: {_clause(error)}", is_marked=True)
                return {ENCRYPTED: b64encode(payload).decode()}, list(reading.problems), True
        if self._decrypts and self._schema.format == "JSON":
            # Ciphertext need not fit the patterns and lengths of its field, so it is the plaintext that is validated.
            record = self._run(self._before, record_json.loads(payload), reading)
            if not reading.ciphertexts and not self._transforms:
                self._schema.codec().encode(record)
        else:
            record = self._schema.decode(self._message, payload, zero_values=reading.zero_values)
            record = self._run(self._before, record, reading)
        if self._reader is not self._schema:
            record = self._run(self._after, self._converted(record, reading), reading)
        if reading.ciphertexts:
            record = _marked(record, reading.ciphertexts)
        return record, list(reading.problems), bool(reading.ciphertexts)

    def _run(self, steps: Sequence[_Step], record: Any, reading: _Reading) -> Any:
        for rule, run, mode in steps:
            try:
                record = run(record, reading)
            except SchemaryError as error:
                failure = f"{named(rule)} failed: {self._discreet(error)}"
                if is_condition(rule) and reading.ciphertexts:
                    text = f"{named(rule)} cannot be judged on ciphertext"
                    reading.problems[Problem(text, tolerated=True, is_marked=True)] = None
                elif is_condition(rule) or on_failure(rule, mode) == "NONE":
                    reading.report(rule, failure, mode)
                else:
                    raise CannotRead(failure) from None
            else:
                if rule.on_success and (action := on_success(rule, mode)) != "NONE":
                    reading.problems[Problem(f"{named(rule)} succeeded, and its onSuccess is {action}")] = None
        return record

    def _discreet(self, error: SchemaryError) -> SchemaryError:
        has_secrets = self._decrypts or self._encoding
        return without_values(error) if has_secrets and isinstance(error, InvalidValue) else error

    @cached_property
    def _values(self) -> tuple[Values, Values]:
        return values_of(self._schema.schema, self._message), values_of(self._reader.schema, self._reader_message)

    def _converted(self, record: Any, reading: _Reading) -> Any:
        reader, message = self._reader, self._reader_message
        written, wanted = self._values
        try:
            if self._migrations:
                record = wanted.plain_record(self._run(self._migrations, written.json(record), reading))
            elif reader.format == "AVRO":
                record = wanted.plain_record(written.record(record, None))
            elif reader.format == "PROTOBUF":
                # Fields go by their numbers, whatever their names have become.
                payload = self._schema.codec(self._message).encode(record)
                return reader.decode(message, payload, zero_values=reading.zero_values)
            return reading.shown(record, reader, message)
        except InvalidValue as error:
            raise CannotRead(f"it cannot be read as version {reader.version}: {self._discreet(error)}") from None

    def _steps(self, rules: Sequence[Rule], schema: RecordSchema, message: str | None) -> list[_Step]:
        return [_Step(rule, self._step(rule, schema, message)) for rule in rules]

    def _step(self, rule: Rule, schema: RecordSchema, message: str | None) -> Callable[[Any, _Reading], Any]:
        if rule.type == FIELD_RULE:
            return self._decryption(rule)
        from schemary.records.rules.executors import step_for

        try:
            step = step_for(rule, schema.schema, schema.metadata, message)
        except SchemaryError as error:
            skipped = f"{named(rule)} was not carried out: {error}"

            def skip(record: Any, reading: _Reading) -> Any:
                reading.report(rule, skipped)
                return record

            return skip

        def run(record: Any, reading: _Reading) -> Any:
            result = step(record, reading.size)
            return result if result is record or schema.format == "JSON" else reading.shown(result, schema, message)

        return run

    def _decryption(self, rule: Rule) -> Callable[[Any, _Reading], Any]:
        walk = FieldWalker(self._schema.schema, self._schema.metadata, rule.tags, self._message)

        def run(record: Any, reading: _Reading) -> Any:
            def decrypt(leaf: Leaf, value: Any, holder: Any) -> Any:
                if leaf.type not in ENCRYPTABLE or not (value and isinstance(value, str)):
                    return value
                cryptor = self._cryptor(rule)
                stored = cryptor.stored(leaf, value)
                try:
                    return cryptor.plain(leaf, cryptor.decrypt(stored))
                except SchemaryError as error:
                    if isinstance(error, CannotDecrypt) and not cryptor.encryption.may_be_ciphertext(stored):
                        reading.report(rule, f"{leaf.field.path} is not encrypted, as {named(rule)} asks: {error}")
                    else:
                        reading.report(rule, f"{leaf.field.path} was not decrypted: {_clause(error)}", is_marked=True)
                        reading.ciphertexts[value] = stored if isinstance(stored, str) else b64encode(stored).decode()
                    return value

            return walk(record, decrypt)

        return run

    def _cryptor(self, rule: Rule) -> Cryptor:
        if rule.name not in self._cryptors:
            self._cryptors[rule.name] = Cryptor(rule, self._schema, self._contract.subjects, self._keys)
        return self._cryptors[rule.name]


def _migration(rule: Rule, mode: Mode) -> _Step:
    """Between two versions, a record is JSON of no schema."""
    from schemary.records.rules.executors import step_for

    try:
        if rule.type == "CEL_FIELD":
            raise Unsupported("a migration has no fields to apply it to")
        step = step_for(rule, Source("JSON", "{}").parse(), None, None)
    except SchemaryError as error:
        raise CannotRead(f"{named(rule)} cannot be carried out: {error}") from None
    return _Step(rule, lambda record, reading: step(record, reading.size), mode)


def _marked(value: Any, ciphertexts: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _marked(item, ciphertexts) for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item, ciphertexts) for item in value]
    return {ENCRYPTED: ciphertexts[value]} if isinstance(value, str) and value in ciphertexts else value


def _clause(error: SchemaryError) -> str:
    return str(error).rstrip(".")
