"""Printing a topic's records, through their schemas if asked."""

import signal
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaException, TopicPartition

from schemary.cli.connection import Connection
from schemary.cli.output import binary_stdout, note, printable
from schemary.cli.topic.printing import Printer
from schemary.client.registry import Version
from schemary.errors import SchemaryError
from schemary.formats.text import record_json
from schemary.kafka.clients import TIMEOUT, KafkaFailure, describe, matching
from schemary.kafka.consuming import Reader
from schemary.kafka.positions import Position
from schemary.model.topics import ApicurioId, Part
from schemary.records.decoding import Decoded, decode, is_plain_key
from schemary.records.framing import UNREADABLE_HEADERS, headers_of
from schemary.records.rules.contract import contract_for_reading
from schemary.records.rules.keyring import Keyring
from schemary.records.rules.topic_rules import TopicRules
from schemary.records.schemas import Schemas


class Selection(NamedTuple):
    topics: Sequence[str]
    regex: bool
    partitions: Sequence[int]
    group: str | None
    start: Position
    stop: Position | None
    limit: int


class Decoding:
    """Turns keys and values into JSON. What cannot be decoded stays as it is, and stderr says why."""

    def __init__(
        self,
        settings: Connection,
        parts: Collection[str],
        apicurio: ApicurioId | None,
        *,
        iso_times: bool,
        skip_rules: bool,
        reader_version: Version | None,
    ) -> None:
        self._schemas = Schemas(settings.registry(), context=settings.context, numeric_times=not iso_times)
        self._parts, self._apicurio = parts, apicurio
        self._skip_rules, self._reader_version = skip_rules, reader_version
        self._keys = Keyring(self._schemas.client, own_kms=True)
        self._rules = cache(self._rules_of)
        self._told: set[tuple[str, Part, str]] = set()
        self.raw = self.against_rules = 0

    def __call__(self, message: Any, data: bytes | None, part: Part) -> bytes | None:
        if data is None or part not in self._parts:
            return data
        topic, headers = message.topic(), headers_of(message)
        rules = self._rules(topic, part)
        decoded = decode(self._schemas, data, headers, part, topic=topic, apicurio=self._apicurio, rules=rules)
        if decoded.reason is None:
            if decoded.problems:
                self._tell(message, part, decoded)
            return record_json.dumps(decoded.value)
        # Plain keys beside values with schemas are usual, so they are no failure unless keys alone were asked for.
        if not (part == "key" and "value" in self._parts and is_plain_key(data, decoded)):
            self.raw += 1
            note(f"{_place(message)}: {printable(decoded.reason)}")
        return data

    def _rules_of(self, topic: str, part: Part) -> TopicRules | None:
        if self._skip_rules:
            return None
        version = self._reader_version if part == "value" else None
        contract_of = partial(contract_for_reading, self._schemas, topic=topic, part=part, version=version)
        return TopicRules(contract_of, self._keys, converts=version is not None)

    def _tell(self, message: Any, part: Part, decoded: Decoded) -> None:
        """Ciphertext is marked in each record, so the reason for it is given once."""
        self.against_rules += not all(problem.tolerated for problem in decoded.problems)
        for problem in decoded.problems:
            if (told := (message.topic(), part, problem.text)) not in self._told:
                note(f"{_place(message)}: {'key: ' * (part == 'key')}{printable(problem.text)}")
            if problem.is_marked:
                self._told.add(told)


def _place(message: Any) -> str:
    return f"{message.topic()} partition {message.partition()} offset {message.offset()}"


class Consumption:
    def __init__(self, settings: Connection, selection: Selection, config: Mapping[str, Any]) -> None:
        self._selection = selection
        self._reader = Reader({**settings.kafka_config(), **config}, selection.group, ends=selection.stop is not None)
        self._kafka, self._consumer = self._reader.kafka, self._reader.kafka.client
        self._interrupted = False
        self._without_headers = 0

    def run(self, printer: Printer, decoding: Decoding | None, *, with_headers: bool) -> None:
        """`with_headers` is whether the printer shows them."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)
        try:
            self._begin()
            self._print_all(printer, decoding, with_headers=with_headers)
        except KafkaException as error:
            raise KafkaFailure(describe(error)) from None
        finally:
            if self._selection.group and not self._kafka.all_down:
                self._consumer.close()
        if decoding and decoding.raw:
            raise SchemaryError(f"Keys or values that could not be decoded were printed raw: {decoding.raw}.")
        if decoding and decoding.against_rules:
            raise SchemaryError(f"Keys or values that were not decrypted, or failed a rule: {decoding.against_rules}.")
        if self._without_headers:
            raise SchemaryError(f"Records whose headers could not be shown: {self._without_headers}.")

    def _interrupt(self, number: int, frame: object) -> None:
        """Finish the batch in hand, so that a group commits just what was printed. A second signal ends it at once."""
        self._interrupted = True
        signal.signal(number, signal.SIG_DFL)

    def _begin(self) -> None:
        topics, regex, partitions, _, start, stop, _ = self._selection
        keys = self._reader.partitions(matching(self._kafka.topics, topics, regex=regex), partitions)
        if self._selection.group:
            self._consumer.subscribe(sorted({topic for topic, _ in keys}), on_assign=self._assigned)
            return
        self._reader.assign(self._reader.offsets(keys, start), stop and self._reader.offsets(keys, stop))

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        """A partition that the group has not read yet starts at `--offset`."""
        committed = consumer.committed(partitions, timeout=TIMEOUT) if partitions else []
        unread = [(partition.topic, partition.partition) for partition in committed if partition.offset < 0]
        starts = self._reader.offsets(unread, self._selection.start)
        for partition in partitions:
            partition.offset = starts.get((partition.topic, partition.partition), partition.offset)
        try:
            consumer.incremental_assign(partitions)
        except KafkaException:
            consumer.assign(partitions)  # The balancer is not a cooperative one.

    def _print_all(self, printer: Printer, decoding: Decoding | None, *, with_headers: bool) -> None:
        out, left = binary_stdout(), self._selection.limit or sys.maxsize
        while left and not self._reader.finished and not self._interrupted:
            if not (messages := self._reader.batch(left)):
                if self._kafka.all_down:
                    self._kafka.reconnect()
                continue
            texts = []
            for message in messages:
                key, value = message.key(), message.value()
                if decoding:
                    key, value = key and decoding(message, key, "key"), decoding(message, value, "value")
                texts.append(printer(message, key, value))
                if with_headers and headers_of(message) == UNREADABLE_HEADERS:
                    self._without_headers += 1
                    note(f"{_place(message)}: a header's name is not UTF-8")
            out.write(b"".join(texts))
            out.flush()
            left -= len(messages)
            if self._selection.group:
                for message in {(message.topic(), message.partition()): message for message in messages}.values():
                    with suppress(KafkaException):  # The partition has gone to another member.
                        self._consumer.store_offsets(message)
