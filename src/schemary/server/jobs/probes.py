"""One measurement of a registry: this one, or another."""

import time

from schemary.client.errors import BadReply, ClientError, Unavailable, Unreachable
from schemary.client.standby import StandbyClient
from schemary.errors import SchemaryError
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.schema_rows import LATEST
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring.connections import Connection
from schemary.registry.monitoring.watches import Measurement
from schemary.registry.subjects.inheritance import mode_for
from schemary.registry.subjects.queries import pick
from schemary.remotes.clients import registry_client
from schemary.runtime.vault import Vault

SECONDS = 5
_READ_ONLY = ("READONLY", "READONLY_OVERRIDE", "IMPORT")


async def probe_own(node: Node, *, count: bool, lag: float) -> Measurement:
    """This registry is unreachable when its store is, since it then refuses nearly every request."""

    def look(tx: Transaction) -> tuple[str, int]:
        histories = tx.state.subjects.values() if count else ()
        return mode_for(tx.state, ""), sum(pick(versions, LATEST) is not None for versions in histories)

    began = time.perf_counter()
    try:
        await node.replica.confirm(SECONDS)
        mode, subjects = await node.run(SERVER, look)
    except SchemaryError as error:
        return Measurement({"reachable": 0}, str(error))
    values = {"read_only": mode in _READ_ONLY, "subject_count": subjects, "standby_lag": lag}
    return Measurement(_answered(began) | values)


def probe_remote(connection: Connection, vault: Vault, *, count: bool, lag: bool) -> Measurement:
    """Blocks. Subjects are listed only if they are to be counted, and the lag is asked for only if it is wanted."""
    try:
        client = registry_client(connection, vault, timeout=SECONDS)
    except SchemaryError as error:
        return Measurement({}, str(error))
    with client:
        began, problem = time.perf_counter(), ""
        try:
            if (mode := client.mode()) is None:
                raise BadReply("The server answered, but not as a schema registry does: it gave no mode.")
        except (Unreachable, Unavailable, BadReply) as error:
            return Measurement({"reachable": 0}, str(error)[:500])
        except ClientError as error:
            # A refusal is still an answer.
            values, problem = _answered(began), str(error)
        else:
            values = _answered(began) | {"read_only": mode in _READ_ONLY}
        try:
            if count:
                values["subject_count"] = len(client.subjects())
            if lag:
                values["standby_lag"] = StandbyClient(client).status().lag_seconds or 0
        except ClientError as error:
            problem = str(error)
    return Measurement(values, problem[:500])


def _answered(began: float) -> dict[str, float]:
    return {"reachable": 1, "response_time": (time.perf_counter() - began) * 1000}
