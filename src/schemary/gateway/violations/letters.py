"""Dead letters: the copies of a batch's bad records, with headers that say what was wrong and who sent them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from schemary.api.violations import Cause
from schemary.gateway.validation.batches import records
from schemary.gateway.violations.bad_batch import LONGEST_MESSAGE, BadBatch, BadPart, cut

HEADER_PREFIX = "schemary.violation."
_BYTES_FOR_EACH, _BYTES_FOR_EACH_HEADER = 300, 120
"""What the objects take, besides their data."""


class Letter(NamedTuple):
    cause: Cause
    record: int
    """Its index in the batch."""
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    timestamp: int

    @property
    def size(self) -> int:
        headers = sum(_BYTES_FOR_EACH_HEADER + len(name) + len(value or b"") for name, value in self.headers)
        return _BYTES_FOR_EACH + len(self.key or b"") + len(self.value or b"") + headers


def letters_of(bad: BadBatch, batch: bytes | memoryview) -> Iterator[Letter]:
    wanted = {parts[0].fault.record: parts for parts in bad.records if parts[0].fault.record is not None}
    if not wanted:
        return
    for index, record in enumerate(records(batch, bad.topic)):
        if parts := wanted.pop(index, None):
            yield _letter(bad, parts, index, record)
            if not wanted:
                return


def _letter(bad: BadBatch, parts: Sequence[BadPart], index: int, record: Any) -> Letter:
    first = parts[0]
    withheld = [each.part for each in parts if each.may_be_plaintext()]
    facts = {
        "reason": first.fault.reason,
        "rule": first.fault.rule,
        "message": first.example() if withheld else cut(first.fault.message, LONGEST_MESSAGE),
        "part": first.part,
        "action": "refuse" if bad.refused else "warn",
        "topic": bad.topic,
        "partition": bad.partition,
        "schema.id": first.fault.schema_id,
        "client.id": bad.producer.client_id,
        "principal": bad.producer.principal,
        "withheld": ",".join(withheld) or None,
    }
    # A record's own headers of these names are forged, or left from an earlier failure.
    headers = [header for header in record.headers if not header[0].startswith(HEADER_PREFIX)]
    headers += [
        (HEADER_PREFIX + name, str(fact).encode(errors="replace")) for name, fact in facts.items() if fact is not None
    ]
    key, value = None if "key" in withheld else record.key, None if "value" in withheld else record.value
    return Letter(first.cause(bad.producer), index, key, value, headers, record.timestamp)
