"""Metadata's tag paths, which name fields with Confluent's wildcards.

`?` is one character and `*` is any number, both short of a dot. `**` is any number of any. Confluent hands a path to
a regular expression engine, so `[a-c]` works too. Here all paths advance together, one bit for each place in a path,
so that no path can make matching backtrack.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Mapping

from schemary.formats import effort

_TOKENS = re.compile(r"\*\*+|\[[^\]\[*?]{1,200}\]|.", re.DOTALL)
_RANGES = re.compile(r"(.)(?:-(.))?", re.DOTALL)
_WILD = re.compile(r"[*?\[]").search


class TagPaths:
    def __init__(self, tags: Mapping[str, Collection[str]] | None) -> None:
        tags = {path: names for path, names in (tags or {}).items() if names}
        self._exact = tags
        self._sorted = sorted(tags)
        self._tokens: list[str] = []
        """Those of all paths with wildcards. An empty one ends each path."""
        self._tags_at: dict[int, Collection[str]] = {}
        for path in filter(_WILD, tags):
            self._tokens += [*_TOKENS.findall(path.replace("**.*", "**")), ""]
            self._tags_at[len(self._tokens) - 1] = tags[path]
        self._stars = _bits([token.startswith("*") for token in self._tokens])
        self._ends = _bits([not token for token in self._tokens])
        self._starts = (self._ends << 1 | 1) & ~(1 << len(self._tokens))
        self._taking: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._exact)

    def tags_of(self, full_name: str) -> set[str]:
        found = set(self._exact.get(full_name, ()))
        ended = self._after(full_name) & self._ends
        while ended:
            place = ended.bit_length() - 1
            found.update(self._tags_at[place])
            ended ^= 1 << place
        return found

    def may_match(self, prefix: str) -> bool:
        """Whether a full name that begins so can have tags."""
        index = bisect_left(self._sorted, prefix)
        return any(path.startswith(prefix) for path in self._sorted[index : index + 1]) or bool(self._after(prefix))

    def _after(self, text: str) -> int:
        stars = self._stars
        places = self._starts | (self._starts & stars) << 1
        for character in text:
            if not places:
                break
            taken = places & self._takers(character)
            places = taken & stars | taken << 1
            places |= (places & stars) << 1
        return places

    def _takers(self, character: str) -> int:
        effort.check()
        if character not in self._taking:
            verdicts = {token: _takes(token, character) for token in set(self._tokens)}
            self._taking[character] = _bits([verdicts[token] for token in self._tokens])
        return self._taking[character]


def _bits(flags: list[bool]) -> int:
    return int("0" + "".join("01"[flag] for flag in reversed(flags)), 2)


def _takes(token: str, character: str) -> bool:
    if token in ("*", "?"):
        return character != "."
    if len(token) <= 1:
        return token == character
    return token[0] == "*" or any(low <= character <= (high or low) for low, high in _RANGES.findall(token[1:-1]))
