"""What the API and the console ask of the part of a server that talks to the primary."""

from typing import Protocol

from schemary.api.standby import Differences, Promoted, Promotion, StandbyStatus
from schemary.registry.engine.transaction import Transaction


class StandbyControl(Protocol):
    def status(self) -> StandbyStatus: ...

    async def promote(self, tx: Transaction, request: Promotion) -> Promoted: ...

    async def demote(self, tx: Transaction) -> None: ...

    async def differences(self) -> Differences: ...

    async def rejoin(self, tx: Transaction, token: str) -> None: ...
