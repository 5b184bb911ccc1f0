"""Regular expressions as text: their syntax, their cost, and strings that match them.

Patterns are only ever run by the validation library, whose engine is bounded. Python's parser reads their structure.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import prod
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from schemary.formats import effort
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

MAX_STRING = 100_000
"""The longest string that is made up for an example."""

_QUICK_TO_READ = 10_000

# Reading a pattern costs as much as fifty subschemas, and a new version repeats those of the last.
_faultless: SizedCache[str, bool] = SizedCache(1_000_000, seconds=IDLE_SECONDS)

# Python refuses more than Java and ECMAScript do. These are the complaints that all three share.
_FAULTS = (
    "missing )",
    "unbalanced paren",
    "unterminated character set",
    "nothing to repeat",
    "min repeat",
    "end of pat",
)
_UNREADABLE = (re.error, RecursionError, OverflowError, ValueError)
_CLASS_OR_ESCAPE = r"(?s)\\.|\[(\^?)((?:\\.|[^\]\\])*+)(\]?)"
_PROPERTIES = {"Lu": "A-Z", "Upper": "A-Z", "N": "0-9", "Nd": "0-9", "Digit": "0-9", "P": "!", "Z": " ", "Zs": " "}
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_ALPHABET = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ_-. /:@#!$%&'()*+,;<=>?[]^`{|}~\"\\\t\né"


def portable(pattern: str) -> str:
    """With the characters escaped that are literal in an ECMAScript class and operators to other engines."""

    def escaped(found: re.Match[str]) -> str:
        if not found[3]:
            return found[0]
        if not found[2]:
            return r"[\s\S]" if found[1] else r"[^\s\S]"
        body = re.sub(r"(?s)(\\[dswDSW])-|\\.|[\[&~|]|(?<=-)-|-(?=\\[dswDSW])", _escaped_in_class, found[2])
        return f"[{found[1]}{body}]"

    return re.sub(_CLASS_OR_ESCAPE, escaped, pattern) if "[" in pattern else pattern


def _escaped_in_class(found: re.Match[str]) -> str:
    if found[1]:
        return found[1] + r"\x2d"
    return found[0] if len(found[0]) > 1 else f"\\x{ord(found[0]):02x}"


def fault(pattern: str) -> str | None:
    """Why it is not a regular expression, if it is not."""
    if _faultless.get(pattern):
        return None
    try:
        _structure(pattern)
    except re.error as error:
        is_shared = any(text in error.msg for text in _FAULTS) or re.fullmatch("bad character range .-.", error.msg)
        if is_shared:
            return error.msg
    except (RecursionError, OverflowError, ValueError):
        return "it is too large"
    _faultless.put(pattern, True, len(pattern) + 100)
    return None


def is_cheap(pattern: str) -> bool:
    """Whether it compiles in about a millisecond. Counted repeats are unrolled, and Unicode classes are large."""
    if len(pattern) > 200 or "\\p" in pattern.lower():
        return False
    counts = [int(count) or 1 for count in re.findall(r"(\d+),?\}", pattern)]
    return (prod(counts) if "){" in pattern else sum(counts)) <= 300


def may_backtrack(pattern: str) -> bool:
    """False only if it has no lookaround, backreference, word boundary or possessive repeat."""
    return bool(re.search(r"\(\?[^:]|\\[1-9bBgGkK]|[*+?}]\+", pattern))


def matches_everything(pattern: str) -> bool:
    """Patterns are not anchored, so one that can match nothing at all, like `a*` or `^.*`, matches any string."""
    try:
        pieces = [(str(operation), argument) for operation, argument in _structure(pattern)]
    except _UNREADABLE:
        return False
    anchors = sum(operation == "AT" and str(argument) in ("AT_BEGINNING", "AT_END") for operation, argument in pieces)
    optional = sum(operation in ("MAX_REPEAT", "MIN_REPEAT") and argument[0] == 0 for operation, argument in pieces)
    return anchors <= 1 and anchors + optional == len(pieces)


def shortest(pattern: str) -> int:
    """The length of the shortest match, as far as Python's reading of the pattern goes."""
    try:
        return int(_structure(pattern).getwidth()[0])
    except _UNREADABLE:
        return 0


def disjoint(one: str, other: str) -> bool:
    """Whether the ways in which two anchored patterns begin show that no string matches both."""
    return not any(a.startswith(b) or b.startswith(a) for a in _beginnings(one) for b in _beginnings(other))


@lru_cache(maxsize=256)
def _beginnings(pattern: str) -> list[str]:
    try:
        structure = _structure(pattern)
    except _UNREADABLE:
        return [""]
    anchored = len(structure) and str(structure[0][1]) == "AT_BEGINNING" and "(?" not in pattern.replace("(?:", "")
    return _literal_start(structure[1:])[0] if anchored else [""]


def _literal_start(structure: Any) -> tuple[list[str], bool]:
    """The texts that a match can start with, and whether they are the whole of it. A NUL marks the string's end."""
    starts = [""]
    for operation, argument in structure:
        match str(operation):
            case "LITERAL":
                options, whole = [chr(argument)], True
            case "AT" if str(argument) == "AT_END":
                options, whole = ["\0"], False
            case "IN" if all(str(kind) == "LITERAL" for kind, _ in argument):
                options, whole = [chr(code) for _, code in argument], True
            case "SUBPATTERN":
                options, whole = _literal_start(argument[3])
            case "BRANCH":
                branches = [_literal_start(branch) for branch in argument[1]]
                options, whole = [text for texts, _ in branches for text in texts], all(done for _, done in branches)
            case _:
                return starts, False
        if len(starts) * len(options) > 50:
            return starts, False
        starts = [start + option for start in starts for option in options]
        if not whole:
            return starts, False
    return starts, True


def matching(pattern: str, length: int = 0) -> Iterator[str]:
    """Strings that are likely to match, the first of them at least `length` long if it can be. Check each one."""
    try:
        structure = _structure(pattern)
    except _UNREADABLE:
        return
    for variant in range(6):
        for stretch in (length, 0) if length else (3, 0):
            try:
                shortest = _Speller(variant, 0).spell(structure)
                yield _Speller(variant, stretch - len(shortest) if length else stretch).spell(structure)
            except OverflowError:
                return


def _structure(pattern: str) -> Any:
    effort.check()
    if len(pattern) > _QUICK_TO_READ:
        effort.unbounded()
    text = portable(re.sub(r"(?s)\\Q(.*?)(?:\\E|$)|\\.", lambda m: re.escape(m[1]) if m[1] else m[0], pattern))
    text = re.sub(r"\(\?<(?=[A-Za-z])", "(?P<", text)
    return _parser.parse(re.sub(_CLASS_OR_ESCAPE.replace(r"\\.|", r"\\p\{\w+\}|\\.|", 1), _without_properties, text))


def _without_properties(found: re.Match[str]) -> str:
    text = re.sub(r"\\p\{(\w+)\}", lambda name: _PROPERTIES.get(name[1], "a-z"), found[0])
    return f"[{text}]" if found[0].startswith(r"\p{") else text


class _Speller:
    """Spells one string from a pattern's structure. `spare` characters go to the first repeats that take them."""

    def __init__(self, variant: int, spare: int) -> None:
        self.variant, self.spare = variant, spare
        self.groups: dict[int, str] = {}
        self.classes: dict[Any, list[str]] = {}
        self.count, self.drawn = 0, -1

    def spell(self, structure: Any) -> str:
        return "".join([self._piece(str(operation), argument) for operation, argument in structure])

    def _piece(self, operation: str, argument: Any) -> str:
        self.count += 1
        if self.count > 4 * MAX_STRING:
            raise OverflowError
        match operation:
            case "LITERAL":
                return chr(argument) if not 0xD800 <= argument <= 0xDFFF else ""
            case "ANY" | "NOT_LITERAL":
                return self._one_of([("NEGATE", None), ("LITERAL", argument)])
            case "IN":
                return self._one_of([(str(kind), value) for kind, value in argument])
            case "BRANCH":
                return self.spell(argument[1][self.variant % len(argument[1])])
            case "SUBPATTERN":
                text = self.groups[argument[0]] = self.spell(argument[3])
                return text
            case "ATOMIC_GROUP":
                return self.spell(argument)
            case "GROUPREF":
                return self.groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return self._repeat(*argument)
        return ""

    def _repeat(self, least: int, most: int, body: Any) -> str:
        if least > MAX_STRING:
            raise OverflowError
        pieces = [self.spell(body) for _ in range(least)]
        while self.spare > 0 and len(pieces) < most:
            spare, self.spare = self.spare, 0
            pieces.append(self.spell(body))
            self.spare = spare - max(len(pieces[-1]), 1)
        return "".join(pieces)

    def _one_of(self, members: list[tuple[str, Any]]) -> str:
        negated = members[0][0] == "NEGATE"
        key = tuple(members)
        if key not in self.classes:
            self.classes[key] = [c for c in _ALPHABET if any(_holds(*member, c) for member in members) != negated]
        allowed = self.classes[key]
        if not allowed:
            first = members[negated][1]
            return self._piece("LITERAL", first[0] if type(first) is tuple else first) if not negated else "é"
        # Later variants draw on the far end of the class, where two similar patterns tend to differ.
        start = len(allowed) * self.variant // 6
        self.drawn += 1
        return allowed[(start + self.drawn % min(len(allowed), 6)) % len(allowed)]


def _holds(kind: str, value: Any, character: str) -> bool:
    if kind == "RANGE":
        return bool(value[0] <= ord(character) <= value[1])
    if kind == "CATEGORY":
        name = str(value)
        return bool(re.match(_CATEGORIES[name.rpartition("_")[2]], character, re.ASCII)) != ("_NOT_" in name)
    return kind == "LITERAL" and value == ord(character)
