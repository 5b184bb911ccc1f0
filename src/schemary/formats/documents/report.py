"""Findings from a table of wordings, for comparisons that run the same way in both directions.

Such a comparison asks whether a reader takes all that a writer may send. Which of the two is the candidate
matters only to the wording.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from schemary.formats.findings import Comparison, Direction, Finding

T = TypeVar("T")

MAX_EXAMPLES = 20
"""For one comparison, since each is built and then tried on both versions."""


class Wording(NamedTuple):
    kind: str
    message: str
    hint: str


Rules = Mapping[str, tuple[Wording, ...]]
"""For each rule, its wording backward and then forward, or one for both.

`{earlier}` and `{candidate}` stand for what each version says; other fields are the rule's own.
"""


class Report:
    def __init__(self, rules: Rules, direction: Direction, *, explain: bool, no_example: str) -> None:
        self.direction, self.explain = direction, explain
        self.result = Comparison()
        self.reported: set[tuple[object, ...]] = set()
        self._rules, self._no_example = rules, no_example

    def sides(self, candidate: T, earlier: T) -> tuple[T, T]:
        """The reader and the writer. Given those, it returns the candidate and the earlier version."""
        return (candidate, earlier) if self.direction == "backward" else (earlier, candidate)

    def refuse(self, rule: str, path: str, reader: object = "", writer: object = "", **words: object) -> Finding:
        finding = self._word(rule, path, reader, writer, words)
        self.result.findings.append(finding)
        return finding

    def warn(self, rule: str, path: str, **words: object) -> Finding | None:
        if not self.explain:
            return None
        self.result.warnings.append(self._word(rule, path, "", "", words))
        return self.result.warnings[-1]

    def is_repeat(self, finding: Finding, item: str | None = None) -> bool:
        """Whether its edit was reached before. `item` tells apart several edits at one position."""
        key = finding.kind, finding.position, item
        known = key in self.reported
        self.reported.add(key)
        return known

    def wants_example(self) -> bool:
        return self.explain and len(self.result.findings) <= MAX_EXAMPLES

    def _word(self, rule: str, path: str, reader: object, writer: object, words: dict[str, object]) -> Finding:
        kind, message, hint = self._rules[rule][0 if self.direction == "backward" else -1]
        words["candidate"], words["earlier"] = self.sides(reader, writer)
        return Finding(
            kind=kind.format_map(words),
            path=path,
            direction=self.direction,
            message=message.format_map(words),
            hint=hint.format_map(words),
            no_example=self._no_example if self.explain else None,
        )
