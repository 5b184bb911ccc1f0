"""The patterns of `matches`, run by the bounded engine that JSON Schema's patterns use."""

import re
from functools import lru_cache
from math import prod

import jsonschema_rs

from schemary.contracts.cel.values import Run
from schemary.contracts.errors import RuleFailed, RuleTooCostly
from schemary.formats.jsonschema.syntax.engine import BACKTRACK_LIMIT
from schemary.formats.jsonschema.syntax.patterns import may_backtrack

COMPILING_STEPS = 20_000
_STATES_PER_STEP = 64
_LOOKS_AROUND = re.compile(r"\(\?<?[=!>]|\\[1-9k]")
_NOT_ECMASCRIPT = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\[:([a-z]+):\]|\\.", re.DOTALL)
_ASCII_CLASSES = {
    "alpha": "A-Za-z",
    "digit": "0-9",
    "alnum": "0-9A-Za-z",
    "upper": "A-Z",
    "lower": "a-z",
    "word": r"\w",
    "xdigit": "0-9A-Fa-f",
    "space": r"\t-\r ",
    "blank": r"\t ",
    "punct": r"!-/:-@\x5b-`\x7b-~",
    "ascii": r"\x00-\x7f",
    "cntrl": r"\x00-\x1f\x7f",
    "graph": "!-~",
    "print": " -~",
}


class Pattern:
    def __init__(self, text: str) -> None:
        text = _NOT_ECMASCRIPT.sub(_restated, text)
        options = jsonschema_rs.FancyRegexOptions(backtrack_limit=BACKTRACK_LIMIT, size_limit=2_000_000)
        try:
            self._validator = jsonschema_rs.Draft202012Validator({"pattern": text}, pattern_options=options)
        except ValueError:
            raise RuleFailed("a pattern is not valid, or too large") from None
        counts = [int(count) or 1 for count in re.findall(r"(\d{1,6}),?\}", text)]
        self._states = len(text) + (prod(counts) if re.search(r"\}[^(]*\)\{", text) else sum(counts))
        self._backtracks, self._looks_around = may_backtrack(text), bool(_LOOKS_AROUND.search(text))

    def is_in(self, run: Run, text: str) -> bool:
        size = len(text)
        run.spend(size * (self._states + size * self._looks_around) // _STATES_PER_STEP + 50 * self._backtracks)
        try:
            if not self._backtracks:
                return self._validator.is_valid(text)
            self._validator.validate(text)
        except jsonschema_rs.ValidationError as error:
            if not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern):
                raise RuleTooCostly("a pattern backtracks too much") from None
            return False
        except ValueError:
            raise RuleFailed("a string is not Unicode") from None
        return True


def _restated(found: re.Match[str]) -> str:
    """RE2's quoted text and POSIX classes, which the engine would misread."""
    quoted, posix = found.groups()
    if quoted is not None:
        return "".join(f"\\x{ord(each):02x}" if each.isascii() else each for each in quoted)
    return _ASCII_CLASSES.get(posix, found[0])


@lru_cache(maxsize=64)
def compiled(text: str, *, whole: bool) -> Pattern:
    return Pattern(f"^(?:{text})$" if whole else text)
