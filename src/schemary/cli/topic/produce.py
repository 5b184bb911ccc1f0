"""Sending stdin to Kafka, through schemas if asked."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from select import select
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Producer

from schemary.api.topics import check_topic_name
from schemary.cli.connection import Connection
from schemary.cli.output import binary_stdout, note, printable
from schemary.cli.topic.printing import Printer
from schemary.cli.topic.record_input import BadInput, Fields, RecordReader, Stream
from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue
from schemary.kafka.clients import PRODUCING, ConnectedClient, KafkaFailure, describe
from schemary.model.topics import TOPIC_NAME_STRATEGY, Part
from schemary.records.encoding import Encoder
from schemary.records.framing import Headers, SchemaId
from schemary.records.rules.contract import contract_for_writing
from schemary.records.rules.keyring import Keyring
from schemary.records.rules.outcomes import RuleRefusal
from schemary.records.schemas import Schemas

# These fail one record or batch. Any other failure would meet every later record too.
_RECORD_ERRORS = (KafkaError.INVALID_RECORD, KafkaError.INVALID_MSG, KafkaError.MSG_SIZE_TOO_LARGE)


class SchemaChoice(NamedTuple):
    id: int | None
    """None for the latest version of the topic's subject."""
    message: str | None
    in_header: bool


class Defaults(NamedTuple):
    """For what the input does not give."""

    topic: str | None
    key: bytes | None
    headers: Sequence[tuple[str, bytes]]
    partition: int
    tombstones: bool


class Production:
    def __init__(
        self, settings: Connection, reader: RecordReader, defaults: Defaults, choices: Mapping[Part, SchemaChoice]
    ) -> None:
        self._settings, self._reader, self._defaults, self._choices = settings, reader, defaults, choices
        self._schemas = Schemas(settings.registry(), context=settings.context) if choices else None
        self._keys = Keyring(self._schemas.client, own_kms=True, warn=_warn) if self._schemas else None
        self._encoders: dict[str, dict[Part, Encoder]] = {}
        self._failed = 0
        self._fatal: str | None = None
        self._out = binary_stdout()
        if defaults.topic:
            self._encoders_for(defaults.topic)

    def run(self, config: Mapping[str, Any], printer: Printer | None) -> None:
        self._printer = printer
        config = {**config, "delivery.report.only.error": printer is None}
        self._producer = ConnectedClient(Producer, {**self._settings.kafka_config(), **PRODUCING, **config}).client
        try:
            for number, fields in self._reader.records(Stream(read=self._read)):
                try:
                    if isinstance(fields, BadInput):
                        raise fields
                    self._send(number, fields)
                except (BadInput, InvalidValue) as error:
                    self._fail(number, str(error))
                if self._fatal:
                    break
        finally:
            self._producer.flush()
            self._out.flush()
        if self._fatal:
            raise KafkaFailure(f"Stopped at {self._fatal}")
        if self._failed:
            raise SchemaryError(
                f"{self._failed} {self._reader.unit}{' was' if self._failed == 1 else 's were'} not produced."
            )

    def _read(self) -> bytes:
        self._producer.poll(0)
        # While the input pauses, what was sent so far is acknowledged and printed.
        while len(self._producer) and not select([0], [], [], 0)[0]:
            self._producer.poll(0.005)
        self._out.flush()
        if self._fatal:
            raise KafkaFailure(f"Stopped at {self._fatal}")
        try:
            return os.read(0, 1 << 18)
        except OSError as error:
            raise SchemaryError(f"Cannot read the input: {error.strerror}.") from None

    def _send(self, number: int, fields: Fields) -> None:
        topic, key, headers, partition, tombstones = self._defaults
        topic = fields["t"].decode(errors="replace") if "t" in fields else topic or ""
        key, value = fields.get("k", key), fields.get("v")
        if tombstones and not value:
            value = None
        if "h" in fields:
            headers = [*headers, *fields["h"]]
        given = key, value, headers
        for part, encoder in self._encoders_for(topic).items():
            try:
                if part == "value" and value is not None:
                    value = encoder.encode_json(value)
                elif part == "key" and key is not None:
                    key = encoder.encode_json(key)
                else:
                    continue
            except InvalidValue as error:
                if isinstance(error, RuleRefusal) and (dead_letters := error.copy_goes_to(topic)):
                    self._copy(number, topic, dead_letters, error, *given)
                raise BadInput(f"key: {error}" if part == "key" else str(error)) from None
            if encoder.headers:
                headers = [*headers, *encoder.headers]
        partition = min(fields.get("p", partition), 2**31 - 1)
        try:
            self._produce(topic, key, value, headers, partition, partial(self._delivered, number))
        except KafkaException as error:
            self._refused(number, topic, error.args[0])

    def _copy(
        self,
        number: int,
        topic: str,
        dead_letters: str,
        refusal: RuleRefusal,
        key: bytes | None,
        value: bytes | None,
        headers: Headers,
    ) -> None:
        """To a rule's dead-letter topic. The line counts as failed whatever comes of this, so it is not lost."""

        def redacted(part: Part, text: bytes | None) -> bytes | None:
            encoder = self._encoders[topic].get(part)
            return encoder.redacted(text) if encoder and text is not None else text

        def report(error: KafkaError | InvalidValue | None, message: Any = None) -> None:
            if error is not None:
                reason = describe(error) if isinstance(error, KafkaError) else str(error)
                note(printable(f"{self._reader.unit} {number}: not copied to {dead_letters}: {reason}"))

        try:
            headers = [*headers, *refusal.headers(topic)]
            self._produce(dead_letters, redacted("key", key), redacted("value", value), headers, -1, report)
        except KafkaException as error:
            report(error.args[0])
        except InvalidValue as error:
            report(error)

    def _produce(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        headers: Headers,
        partition: int,
        report: Callable[[KafkaError | None, Any], None],
    ) -> None:
        options: dict[str, Any] = {"headers": list(headers)} if headers else {}
        while True:
            try:
                self._producer.produce(topic, value, key, partition, report, **options)
                return
            except BufferError:
                self._producer.poll(0.05)

    def _encoders_for(self, topic: str) -> dict[Part, Encoder]:
        if (encoders := self._encoders.get(topic)) is None:
            check_topic_name(topic)
            # Kept only when whole, or the next line would be sent without the encoder that failed.
            encoders = {part: self._encoder(topic, part, choice) for part, choice in self._choices.items()}
            self._encoders[topic] = encoders
        return encoders

    def _encoder(self, topic: str, part: Part, choice: SchemaChoice) -> Encoder:
        assert self._schemas
        subject = TOPIC_NAME_STRATEGY.subject(topic, part)
        if choice.id is None:
            schema = self._schemas.of_subject(subject)
        else:
            schema = self._schemas.get(SchemaId("id", choice.id))
        contract = contract_for_writing(self._schemas.client, schema, topic, part)
        encoder = Encoder(
            schema, part, message=choice.message, in_header=choice.in_header, contract=contract, keys=self._keys
        )
        encoder.fetch_keys()
        return encoder

    def _delivered(self, number: int, error: KafkaError | None, message: Any) -> None:
        if error is not None:
            self._refused(number, message.topic(), error)
        elif self._printer:
            self._out.write(self._printer(message, message.key(), message.value()))

    def _refused(self, number: int, topic: str, error: KafkaError) -> None:
        if error.code() == KafkaError.INVALID_RECORD:
            # The Kafka library drops the message that came with the refusal.
            self._fail(number, f"{describe(error)}. For a gateway's reason, run `schemary topic violations {topic}`.")
        elif error.code() in _RECORD_ERRORS:
            self._fail(number, describe(error))
        elif not self._fatal:
            self._fatal = f"{self._reader.unit} {number}, for topic {topic}: {describe(error)}"

    def _fail(self, number: int, reason: str) -> None:
        self._failed += 1
        note(f"{self._reader.unit} {number}: {printable(reason)}")


def _warn(text: str) -> None:
    note(printable(text))
