"""What can be wrong with a record, or keep the gateway from judging it."""

from typing import NamedTuple

from schemary.records.framing import SchemaId
from schemary.records.record_schema import RecordSchema


class Fault(NamedTuple):
    reason: str
    """A label for the metrics."""
    message: str
    record: int | None = None
    """An index in the batch."""
    schema_id: int | None = None
    """As Confluent's API has it, if the record names one."""
    rule: str | None = None
    """The name of the rule or the constraint that the record breaks."""
    schema: RecordSchema | None = None
    has_secrets: bool = False
    """Whether a rule in force encrypts some of the record, be it the schema's own rule or its subject's."""

    @property
    def is_undecided(self) -> bool:
        """Whether the record may be good, so that its producer is to try again."""
        return self.reason in (UNCONFIRMED.reason, BUSY.reason)


UNCONFIRMED = Fault("registry_unavailable", "the schema registry cannot confirm a schema ID just now")
BUSY = Fault("busy", "too many payloads that are costly to validate are waiting")


def named(id: SchemaId) -> str:
    return f"schema {id.value}" if id.kind == "id" else f"the schema with {id}"
