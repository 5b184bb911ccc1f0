"""The table of CEL's functions. Evaluating and type-checking both read it, so they cannot disagree."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

from schemary.contracts.cel.values import CHARACTERS_PER_STEP

Kinds = type | tuple[type, ...]
Cost = Callable[..., int]


class Overload(NamedTuple):
    function: Callable[..., Any]
    result: type | None
    """None if it depends on the arguments."""
    cost: Cost | None
    """The steps to pay before the call, given its arguments. Whatever it allocates is paid for."""


def by_length(*arguments: Any) -> int:
    steps = 0
    for each in arguments:
        if type(each) is list:
            steps += len(each)
        elif type(each) is str or type(each) is bytes:
            steps += len(each) // CHARACTERS_PER_STEP
    return steps


class Functions(dict[str, dict[tuple[type, ...], Overload]]):
    """By name, and then by the exact classes of the arguments. A method's receiver is its first argument."""

    def add(
        self,
        name: str,
        parameters: list[Kinds],
        result: type | None,
        function: Callable[..., Any],
        cost: Cost | None = by_length,
    ) -> None:
        for kinds in product(*(each if isinstance(each, tuple) else (each,) for each in parameters)):
            is_free = cost is by_length and {str, bytes, list}.isdisjoint(kinds)
            self.setdefault(name, {})[kinds] = Overload(function, result, None if is_free else cost)
