"""Log lines on stderr, plain or as JSON."""

import json
import logging
import time
from datetime import UTC, datetime
from math import inf
from typing import Any

QUIET_SECONDS = 30


class Outage:
    """Logs when a fault begins and when it ends. One that comes and goes is logged once in `QUIET_SECONDS`."""

    def __init__(self, log: logging.Logger, *, began: str, ended: str) -> None:
        self._log, self._began, self._ended = log, began, ended
        self._reported, self._reported_at = False, -inf

    def failed(self, cause: object) -> None:
        if not self._reported and time.monotonic() > self._reported_at + QUIET_SECONDS:
            self._reported, self._reported_at = True, time.monotonic()
            self._log.warning("%s: %s", self._began, cause)

    def succeeded(self) -> None:
        if self._reported:
            self._reported = False
            self._log.info(self._ended)


class PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # A user's text in a message must not be able to start a line of its own.
        message = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in record.message)
        return f"{_time(record)} {record.levelname:<7} {message}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname, "logger": record.name, "message": record.getMessage()}
        return json.dumps(line | ({"exception": self.formatException(record.exc_info)} if record.exc_info else {}))


def log_config(format: str, level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": JsonFormatter if format == "json" else PlainFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"schemary": {"level": level.upper()}, "_granian": {}},
    }


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
