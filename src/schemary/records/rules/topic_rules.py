"""The read rules of whichever schemas a topic's records name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from schemary.errors import SchemaryError
from schemary.formats.errors import Unsupported
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.keys import Keys, Remembered
from schemary.records.rules.outcomes import CannotRead, Problem

if TYPE_CHECKING:
    from schemary.records.rules.contract import Contract
    from schemary.records.rules.reading import ReadRules


class TopicRules:
    """For a topic's keys or its values, and for one user: it holds the DEKs that `keys` gave."""

    def __init__(
        self, contract_of: Callable[[RecordSchema], "Contract"], keys: Keys, *, converts: bool = False
    ) -> None:
        """`converts` says that the contracts have a reader version, so that schemas without rules need one too."""
        self._contract_of, self._keys, self.converts = contract_of, keys, converts
        self._rules = Remembered(self._prepare)

    def read(
        self, schema: RecordSchema, message: str | None, payload: bytes, *, zero_values: bool
    ) -> tuple[Any, list[Problem], bool]:
        return self._rules((schema, message)).read(payload, zero_values=zero_values)

    def _prepare(self, writer: tuple[RecordSchema, str | None]) -> "ReadRules":
        from schemary.records.rules.reading import ReadRules

        try:
            contract = self._contract_of(writer[0])
        except Unsupported as error:
            raise CannotRead(str(error)) from None
        except SchemaryError as error:
            raise CannotRead(f"the registry did not give what its rules need: {error}") from None
        return ReadRules(*writer, contract, self._keys)
