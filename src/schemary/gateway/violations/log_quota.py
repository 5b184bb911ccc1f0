"""Log each kind of trouble, without letting clients fill the log."""

import logging
from collections.abc import Hashable
from time import monotonic

log = logging.getLogger(__name__)

_SECONDS = 10
_LINES_FOR_A_TOPIC = 50


class LogQuota:
    def __init__(self) -> None:
        self._logged: dict[str, set[Hashable]] = {}
        self._until = 0.0

    def allows(self, topic: str, kind: Hashable) -> bool:
        """Once in each period for each kind."""
        if monotonic() > self._until:
            self._logged, self._until = {}, monotonic() + _SECONDS
        logged = self._logged.setdefault(topic, set())
        if kind in logged or len(logged) > _LINES_FOR_A_TOPIC:
            return False
        logged.add(kind)
        if len(logged) > _LINES_FOR_A_TOPIC:
            log.warning("More clients send bad records to %s than the log names in %d s", topic, _SECONDS)
            return False
        return True
