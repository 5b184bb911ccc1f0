"""The patterns of `matches`. CEL specifies RE2, and Java's and JavaScript's clients also take what backtracks."""

import re
from functools import lru_cache
from math import prod

import jsonschema_rs
import re2

from schemary.contracts.cel.values import Run
from schemary.contracts.errors import RuleFailed, RuleTooCostly
from schemary.formats.jsonschema.syntax.engine import BACKTRACK_LIMIT

_COMPILING_STEPS = 20_000
_STATES_PER_STEP = 64
_MAX_BYTES = 2_000_000
_BACKTRACKING_STEPS = 50
_LOOKS_AROUND = re.compile(r"\(\?<?[=!>]|\\[1-9k]")
_LEADING_LOOKAHEADS = re.compile(r"\^(?:\(\?[=!](?:\\.|[^\\()])*\))+")
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)


class Re2Pattern:
    def __init__(self, text: str, *, whole: bool) -> None:
        options = re2.Options()
        options.log_errors, options.never_capture, options.max_mem = False, True, _MAX_BYTES
        pattern = re2.compile(_encoded(text), options)
        self._find = pattern.fullmatch if whole else pattern.search
        # A Unicode class is a large program, of which little is active at once.
        self._states = min(int(pattern.programsize), len(text) * prod(_repeats(text)))

    def is_in(self, run: Run, text: str) -> bool:
        run.spend(len(text) * self._states // _STATES_PER_STEP)
        return self._find(_encoded(text)) is not None


class BacktrackingPattern:
    """Run by the bounded engine that JSON Schema's patterns use."""

    def __init__(self, text: str, *, whole: bool) -> None:
        text = _QUOTED.sub(_escaped, text)
        options = jsonschema_rs.FancyRegexOptions(backtrack_limit=BACKTRACK_LIMIT, size_limit=_MAX_BYTES)
        try:
            schema = {"pattern": f"^(?:{text})$" if whole else text}
            self._validator = jsonschema_rs.Draft202012Validator(schema, pattern_options=options)
        except ValueError:
            raise RuleFailed("a pattern is not valid, or too large") from None
        counts = _repeats(text)
        self._states = len(text) + (prod(counts) if re.search(r"\}[^(]*\)\{", text) else sum(counts))
        # A lookaround can read the rest of the string from each position, unless it is tried at the start alone.
        leading = None if "|" in text else _LEADING_LOOKAHEADS.match(text)
        self._is_quadratic = bool(_LOOKS_AROUND.search(text, leading.end() if leading else 0))

    def is_in(self, run: Run, text: str) -> bool:
        size = len(text)
        run.spend(size * (self._states + size * self._is_quadratic) // _STATES_PER_STEP + _BACKTRACKING_STEPS)
        try:
            self._validator.validate(text)
        except jsonschema_rs.ValidationError as error:
            if not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern):
                raise RuleTooCostly("a pattern backtracks too much") from None
            return False
        except ValueError:
            raise RuleFailed("a string is not Unicode") from None
        return True


@lru_cache(maxsize=64)
def compiled(text: str, *, whole: bool) -> Re2Pattern | BacktrackingPattern:
    try:
        return Re2Pattern(text, whole=whole)
    except re2.error:
        return BacktrackingPattern(text, whole=whole)


def built_for(run: Run, text: str, *, whole: bool) -> Re2Pattern | BacktrackingPattern:
    """For a pattern that depends on the record. It is paid for once, however many values it is tried on."""
    run.spend(len(text) // _STATES_PER_STEP)
    if (text, whole) not in run.patterns:
        run.spend(_COMPILING_STEPS + 20 * len(text))
        run.patterns[text, whole] = compiled(text, whole=whole)
    pattern: Re2Pattern | BacktrackingPattern = run.patterns[text, whole]
    return pattern


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeError:
        raise RuleFailed("a string is not Unicode") from None


def _repeats(text: str) -> list[int]:
    return [int(count) or 1 for count in re.findall(r"(\d{1,6}),?\}", text)]


def _escaped(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    return "".join(f"\\x{ord(each):02x}" if each.isascii() else each for each in found[1])
