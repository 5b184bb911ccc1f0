"""What was wrong with one batch, in words that repeat none of its data."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from schemary.api.violations import LONGEST_NAME, LONGEST_TEXT, Cause
from schemary.contracts.enforcement.contract import Subject
from schemary.formats.source import Source
from schemary.gateway.proxy.identity import Producer
from schemary.gateway.validation.faults import Fault
from schemary.model.topics import Part

LONGEST_MESSAGE = 1000

_ABOUT_THE_ID = ("framing", "unknown_id", "wrong_subject", "batch_format", "registry_unavailable", "busy")
_FOUND_AFTER_ENCRYPTION = ("rule", "constraint", "format")
_PATH_STEP = re.compile(r"\.?(\w+)(?:\[\d*\])*(?=[.\[]|$)")
_WITHOUT_VALUES = re.compile(r"(?!true|false|null)[A-Za-z ,-]+")


class BadPart(NamedTuple):
    """A key or a value that failed."""

    part: Part
    fault: Fault

    def cause(self, producer: Producer) -> Cause:
        rule = self.fault.rule and cut(self.fault.rule, LONGEST_NAME)
        return Cause(producer.client_id, producer.principal, self.fault.reason, rule)

    def example(self) -> str:
        """A fault's own message may quote the record. It is for the producer, and for who may read the record."""
        fault = self.fault
        if fault.reason in _ABOUT_THE_ID:
            return cut(fault.message, LONGEST_TEXT)
        verb = f"breaks {fault.rule!r} of" if fault.rule else "does not fit"
        *steps, problem = fault.message.split(": ")
        field = _declared(steps[1], fault.schema.source) if len(steps) > 1 and fault.schema else ""
        # A rule's author can put values in its message with no quotes around them.
        is_ours = fault.reason in ("payload", "unencrypted")
        told = problem if is_ours and len(steps) < 3 and _WITHOUT_VALUES.fullmatch(problem) else ""
        opening = f"the {self.part} {verb} schema {fault.schema_id}"
        return cut(": ".join(filter(None, (opening, field, told))), LONGEST_TEXT)

    def is_free_of_plaintext(self) -> bool:
        """Whether it got past the check on encryption."""
        return self.fault.reason in _FOUND_AFTER_ENCRYPTION

    def may_be_plaintext(self) -> bool:
        """Whether it may hold in the clear what its schema wants encrypted."""
        fault = self.fault
        encrypts = fault.has_secrets or bool(fault.schema and Subject().encrypts(fault.schema.rule_set))
        return encrypts and not self.is_free_of_plaintext()


class BadBatch(NamedTuple):
    topic: str
    partition: int
    producer: Producer
    refused: bool
    records: Sequence[Sequence[BadPart]]
    """A record counts once, under the first of its parts."""
    unlisted: Counter[str]
    """By reason, the bad records of a batch that has too many to list."""

    def causes(self) -> Iterable[tuple[Cause, int, str]]:
        """Each with its number of records, and an example."""
        firsts: dict[tuple[str, str | None], BadPart] = {}
        numbers: Counter[tuple[str, str | None]] = Counter()
        for first, *_ in self.records:
            key = first.fault.reason, first.fault.rule
            firsts.setdefault(key, first)
            numbers[key] += 1
        for reason, number in self.unlisted.items():
            key = next((key for key in firsts if key[0] == reason), (reason, None))
            numbers[key] += number
        for key, number in numbers.items():
            if key in firsts:
                yield firsts[key].cause(self.producer), number, firsts[key].example()
            else:
                yield Cause(*self.producer, *key), number, ""


def cut(text: str, length: int) -> str:
    return text[:length].encode(errors="replace").decode()


def _declared(path: str, source: Source) -> str:
    """The path as far as the schema has its names. What follows is the record's own, such as a map's key."""
    end, words = 0, _words(source)
    while (step := _PATH_STEP.match(path, end)) and step[1] in words:
        end = step.end()
    return path[:end]


@lru_cache(64)
def _words(source: Source) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", source.text)).union(*map(_words, source.references.values()))
