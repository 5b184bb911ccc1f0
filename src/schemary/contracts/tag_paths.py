"""Metadata's tag paths, which name fields with Confluent's wildcards.

`?` is one character and `*` is any number, both short of a dot. `**` is any number of any. Confluent hands a path to
a regular expression engine, so `[a-c]` works too. Here all paths advance together, one bit for each place in a path,
so that no path can make matching backtrack.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import groupby

from schemary.formats import effort

_TOKENS = re.compile(r"\*\*+|\[[^\]\[*?]{1,200}\]|.", re.DOTALL)
_RANGES = re.compile(r"(.)(?:-(.))?", re.DOTALL)
_WILD = re.compile(r"[*?\[]").search
_QUICK_CHARACTERS = 5000
_MOST_CHARACTERS = 256
_FEW_PATHS = 100


class TagPaths:
    def __init__(self, tags: Mapping[str, Collection[str]] | None) -> None:
        self._tags = {path: names for path, names in (tags or {}).items() if names}
        self._sorted = sorted(self._tags)
        wild = tuple(filter(_WILD, self._sorted))
        if sum(map(len, wild)) > _QUICK_CHARACTERS:
            effort.unbounded()
            self._wildcards = _Wildcards(wild)
        else:
            self._wildcards = _shared(wild)

    def __bool__(self) -> bool:
        return bool(self._tags)

    def tags_of(self, full_name: str) -> set[str]:
        tags = set(self._tags.get(full_name, ()))
        if any(map(full_name.__contains__, self._wildcards.literals)):
            tags.update(*map(self._tags.__getitem__, self._wildcards.matching(full_name)))
        return tags

    def may_match(self, prefix: str) -> bool:
        """Whether a full name that begins so can have tags."""
        index = bisect_left(self._sorted, prefix)
        following = self._sorted[index : index + 1]
        return any(path.startswith(prefix) for path in following) or bool(self._wildcards.places_after(prefix))


class _Wildcards:
    def __init__(self, paths: tuple[str, ...]) -> None:
        self._tokens: list[str] = []
        """An empty one ends each path."""
        self._ending_at: dict[int, str] = {}
        self.literals: set[str] = set()
        """A name that matches holds one of these, which most names do not."""
        for path in paths:
            tokens = _TOKENS.findall(path.replace("**.*", "**"))
            runs = ("".join(run) for wild, run in groupby(tokens, lambda token: bool(_WILD(token))) if not wild)
            self.literals.add(max(runs, key=len, default="") if len(paths) <= _FEW_PATHS else "")
            self._tokens += [*tokens, ""]
            self._ending_at[len(self._tokens) - 1] = path
        self._stars = _bits([token.startswith("*") for token in self._tokens])
        self._ends = _bits([not token for token in self._tokens])
        self._starts = (self._ends << 1 | 1) & ~(1 << len(self._tokens))
        self._takers = lru_cache(_MOST_CHARACTERS)(self._places_taking)

    def matching(self, name: str) -> Iterator[str]:
        ended = self.places_after(name) & self._ends
        while ended:
            place = ended.bit_length() - 1
            yield self._ending_at[place]
            ended ^= 1 << place

    def places_after(self, text: str) -> int:
        stars, takers = self._stars, self._takers
        places = self._starts | (self._starts & stars) << 1
        for character in text:
            if not places:
                break
            taken = places & takers(character)
            places = taken & stars | taken << 1
            places |= (places & stars) << 1
        return places

    def _places_taking(self, character: str) -> int:
        effort.check()
        verdicts = {token: _takes(token, character) for token in set(self._tokens)}
        return _bits([verdicts[token] for token in self._tokens])


_shared = lru_cache(32)(_Wildcards)
"""Subjects mostly get their paths from one default."""


def _bits(flags: list[bool]) -> int:
    return int("0" + "".join("01"[flag] for flag in reversed(flags)), 2)


def _takes(token: str, character: str) -> bool:
    if token in ("*", "?"):
        return character != "."
    if len(token) <= 1:
        return token == character
    return token[0] == "*" or any(low <= character <= (high or low) for low, high in _RANGES.findall(token[1:-1]))
