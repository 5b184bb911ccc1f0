"""The IDs that a topic has lately accepted. Checking one anew for each small batch would cost a fifth more."""

from time import monotonic
from typing import NamedTuple

from schemary.gateway.validation.checkers import Checking
from schemary.gateway.validation.policy import Policy, Validation
from schemary.records.framing import Headers, SchemaId
from schemary.records.record_schema import RecordSchema

_SECONDS = 1.0
_MOST = 1000


class AcceptedId(NamedTuple):
    """Stands for every record that has the same ID headers and the same prefix."""

    id: SchemaId
    number: int
    prefix: bytes
    schema: RecordSchema
    checking: Checking | None
    """None unless payloads are validated."""


class AcceptedIds:
    def __init__(self) -> None:
        self._accepted: dict[tuple[Headers, bytes], AcceptedId] = {}
        self._sizes: set[int] = set()

    def find(self, id_headers: Headers, data: bytes) -> AcceptedId | None:
        for size in self._sizes:
            if accepted := self._accepted.get((id_headers, data[:size])):
                return accepted
        return None

    def add(self, id_headers: Headers, accepted: AcceptedId) -> None:
        if len(self._accepted) == _MOST:
            self._accepted, self._sizes = {}, set()
        self._accepted[id_headers, accepted.prefix] = accepted
        self._sizes.add(len(accepted.prefix))


class RecentIds:
    """All is forgotten whenever the gateway hears from the registry, so no change waits for this."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._as_of, self._until = policy, 0.0, 0.0
        self._by_part: dict[tuple[str, str], tuple[Validation, AcceptedIds]] = {}

    def of(self, validation: Validation) -> AcceptedIds:
        if (now := monotonic()) > self._until or self._policy.as_of != self._as_of:
            self._by_part, self._as_of, self._until = {}, self._policy.as_of, now + _SECONDS
        known = self._by_part.get(validation[:2])
        # A request that began before a change of settings goes on under the old ones.
        if known is None or known[0] is not validation:
            known = self._by_part[validation[:2]] = validation, AcceptedIds()
        return known[1]
