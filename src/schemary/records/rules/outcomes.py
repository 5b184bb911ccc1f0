"""What rules can have against a record."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue


class RuleRefusal(InvalidValue):
    def __init__(self, reason: str, rule: str | None, dead_letter_topic: str | None = None, subject: str = "") -> None:
        super().__init__(reason)
        self.args = reason, rule, dead_letter_topic, subject
        self.rule, self.dead_letter_topic, self.subject = rule or "", dead_letter_topic, subject

    def copy_goes_to(self, topic: str) -> str | None:
        """A copy in the topic itself would be the very record that the rule refused."""
        return self.dead_letter_topic if self.dead_letter_topic != topic else None

    def headers(self, topic: str) -> list[tuple[str, bytes]]:
        """Those of Confluent's DLQ action. The reason is left out, since it may quote a secret."""
        facts = {"name": self.rule, "mode": "WRITE", "subject": self.subject, "topic": topic}
        facts["exception"] = f"Rule failed: {self.rule}"
        return [(f"__rule.{name}", text.encode()) for name, text in facts.items()]


class CannotRead(SchemaryError):
    """A rule that changes the record could not be carried out, so there is no value to show."""


class Problem(NamedTuple):
    """Of a record that was read all the same."""

    text: str
    tolerated: bool = False
    """Whether a deserializer would deliver the record, since the rule's onFailure is NONE."""
    is_marked: bool = False
    """Whether it is about ciphertext, which the value itself shows."""


def without_values(error: InvalidValue, value: Any = None) -> InvalidValue:
    """For a record with secrets, since errors end up in logs. Given the record, what quotes none of it is kept."""
    if value is not None:
        contents = "\n".join(_scalars(value))
        for reason in (error.reason, error.reason.partition(", got ")[0]):
            if reason.isascii() and not any(word in contents for word in re.findall(r"\w{3,}|\d+", reason)):
                return InvalidValue(reason, error.path)
    return InvalidValue("the value does not fit, and is not quoted since the record has secrets", error.path)


def _scalars(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), dict | list):
            pending += item.values() if isinstance(item, dict) else item
        else:
            yield json.dumps(item) if isinstance(item, str) else str(item)
