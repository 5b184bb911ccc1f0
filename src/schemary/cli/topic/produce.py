"""Sending stdin to Kafka, through schemas if asked."""

import os
from collections.abc import Mapping, Sequence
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
from schemary.records.framing import SchemaId
from schemary.records.rules import rules_in_force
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
        for part, encoder in self._encoders_for(topic).items():
            if part == "value" and value is not None:
                value = encoder.encode_json(value)
            elif part == "key" and key is not None:
                try:
                    key = encoder.encode_json(key)
                except InvalidValue as error:
                    raise BadInput(f"key: {error}") from None
            else:
                continue
            if encoder.headers:
                headers = [*headers, *encoder.headers]
        partition = min(fields.get("p", partition), 2**31 - 1)
        options: dict[str, Any] = {"headers": list(headers)} if headers else {}
        while True:
            try:
                self._producer.produce(topic, value, key, partition, partial(self._delivered, number), **options)
            except BufferError:
                self._producer.poll(0.05)
                continue
            except KafkaException as error:
                self._refused(number, topic, error.args[0])
            return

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
        rules = rules_in_force(self._schemas.client, schema, subject)
        return Encoder(schema, part, message=choice.message, in_header=choice.in_header, rules=rules)

    def _delivered(self, number: int, error: KafkaError | None, message: Any) -> None:
        if error is not None:
            self._refused(number, message.topic(), error)
        elif self._printer:
            self._out.write(self._printer(message, message.key(), message.value()))

    def _refused(self, number: int, topic: str, error: KafkaError) -> None:
        if error.code() in _RECORD_ERRORS:
            self._fail(number, describe(error))
        elif not self._fatal:
            self._fatal = f"{self._reader.unit} {number}, for topic {topic}: {describe(error)}"

    def _fail(self, number: int, reason: str) -> None:
        self._failed += 1
        note(f"{self._reader.unit} {number}: {printable(reason)}")
