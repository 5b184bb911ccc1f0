"""Dead letters: the copies of a batch's bad records, with headers that say what was wrong and who sent them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from schemary.api.violations import Cause
from schemary.gateway.validation.batches import records
from schemary.gateway.violations.bad_batch import LONGEST_MESSAGE, BadBatch, BadPart, cut
from schemary.model.topics import PARTS, Part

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
    """All but those that `sealed` adds."""
    timestamp: int
    message: str
    example: str
    """The message without the record's values."""
    secret: Collection[Part]
    """The parts that may hold in the clear what their own schema encrypts."""
    checked: Collection[Part]
    """Those that are known to hold nothing of the kind."""

    @property
    def size(self) -> int:
        headers = sum(_BYTES_FOR_EACH_HEADER + len(name) + len(value or b"") for name, value in self.headers)
        return _BYTES_FOR_EACH + len(self.key or b"") + len(self.value or b"") + headers + len(self.message)

    def sealed(self, topics_secrets: Collection[Part], offset: int | None) -> "Letter":
        """Ready to be sent. `topics_secrets` are the parts that the origin's subjects encrypt."""
        data = {"key": self.key, "value": self.value}
        unsafe = {*self.secret, *topics_secrets}.difference(self.checked)
        withheld = [part for part in PARTS if part in unsafe and data[part] is not None]
        facts = {"message": self.example if withheld else self.message, "withheld": ",".join(withheld) or None}
        key, value = None if "key" in withheld else self.key, None if "value" in withheld else self.value
        return self._replace(key=key, value=value, headers=self.headers + _headers(facts | {"offset": offset}))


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
    facts = {
        "reason": first.fault.reason,
        "rule": first.fault.rule,
        "part": first.part,
        "action": "refuse" if bad.refused else "warn",
        "topic": bad.topic,
        "partition": bad.partition,
        "schema.id": first.fault.schema_id,
        "client.id": bad.producer.client_id,
        "principal": bad.producer.principal,
    }
    # A record's own headers of these names are forged, or left from an earlier failure.
    headers = [header for header in record.headers if not header[0].startswith(HEADER_PREFIX)]
    return Letter(
        first.cause(bad.producer),
        index,
        record.key,
        record.value,
        headers + _headers(facts),
        record.timestamp,
        cut(first.fault.message, LONGEST_MESSAGE),
        first.example(),
        secret=[each.part for each in parts if each.may_be_plaintext()],
        checked=[each.part for each in parts if each.is_free_of_plaintext()],
    )


def _headers(facts: dict[str, Any]) -> list[tuple[str, bytes | None]]:
    told = ((name, fact) for name, fact in facts.items() if fact is not None)
    return [(HEADER_PREFIX + name, str(fact).encode(errors="replace")) for name, fact in told]
