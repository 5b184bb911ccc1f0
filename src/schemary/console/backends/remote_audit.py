"""Auditing a change to another registry or a cluster, which cannot share a commit with its entry."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from schemary.client.errors import Refused, Unavailable
from schemary.console.request import PageRequest
from schemary.errors import SchemaryError

log = logging.getLogger(__name__)


@contextmanager
def audited(request: PageRequest, action: str, target: str, change: dict[str, Any]) -> Iterator[None]:
    """The request is entered first, so nothing changes while the audit log is down. The body may add to `change`."""
    family = action.partition(".")[0]
    request.decide(lambda tx: tx.audit(f"{family}.request", target=target, after={"action": action, **change}))
    try:
        yield
    except SchemaryError as error:
        # Not its message, which may quote a schema or a record.
        refused = isinstance(error, Refused) and not isinstance(error, Unavailable)
        _conclude(request, f"{family}.{'refused' if refused else 'unconfirmed'}", target, {"action": action, **change})
        raise
    _conclude(request, action, target, change)


def _conclude(request: PageRequest, action: str, target: str, change: dict[str, Any]) -> None:
    try:
        request.decide(lambda tx: tx.audit(action, target=target, after=change))
    except SchemaryError as error:
        log.warning("The audit log has the request but not its outcome, %s on %r: %s", action, target, error)
