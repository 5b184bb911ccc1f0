"""A `JSONATA` rule, run by the library that Confluent's Python client uses."""

import sys
from typing import Any

from schemary.contracts.errors import InvalidRule, RuleFailed, RuleTooCostly
from schemary.model.contracts import Rule

# Importing the library raises the recursion limit of the whole process, on which the limits of nesting elsewhere rest.
_recursion_limit = sys.getrecursionlimit()
from jsonata import JException, Jsonata  # noqa: E402

sys.setrecursionlimit(_recursion_limit)

_TIMED_OUT = "D1012"


class JsonataRule:
    """Raises `InvalidRule` if the rule does not parse.

    The clock is read only between steps, and one step can take any time or memory. So a server runs it in a worker.
    """

    def __init__(self, rule: Rule, *, seconds: float = 1) -> None:
        if not (rule.expr or "").strip():
            raise InvalidRule("it ends where a value should come")
        self._seconds = seconds
        try:
            self._expression = Jsonata(rule.expr, timeout=round(seconds * 1000))
        except JException as error:
            raise InvalidRule(f"JSONata reports: {error}", max(error.location - 1, 0)) from None
        except RecursionError:
            raise InvalidRule("it is nested too deeply") from None
        except Exception:
            # The parser trips over some faulty input before it can say what is wrong.
            raise InvalidRule("it is not JSONata") from None

    def holds(self, record: Any) -> bool:
        result = self._evaluated(record)
        return result is None or bool(result)

    def transform(self, record: Any) -> Any:
        """Plain JSON data, both ways. As in Confluent's Java client, no result leaves the record as it is."""
        result = self._evaluated(record)
        return record if result is None else result

    def _evaluated(self, record: Any) -> Any:
        try:
            return _plain(self._expression.evaluate(record))
        except (RecursionError, MemoryError):
            raise RuleTooCostly("it recurses too deeply, or needs too much memory") from None
        except JException as error:
            if error.error == _TIMED_OUT:
                raise RuleTooCostly(f"it runs for more than {self._seconds:g} s") from None
            # The library's own message may quote the record.
            raise RuleFailed(f"JSONata stops with error {error.error} at character {error.location}") from error
        except Exception as error:
            raise RuleFailed(f"JSONata stops with a {type(error).__name__}") from error


def _plain(value: Any) -> Any:
    """The library has list classes of its own, and a result may hold a function."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if value is not None and not isinstance(value, str | int | float):
        raise TypeError
    return value
