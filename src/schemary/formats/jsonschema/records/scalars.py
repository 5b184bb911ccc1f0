"""Strings and numbers that are likely to satisfy a case, the most natural first. The caller checks each one."""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil, floor, gcd, lcm
from typing import Any

from schemary.formats import natural
from schemary.formats.jsonschema.syntax import patterns
from schemary.formats.jsonschema.syntax.cases import Case, exact

_UNUSUAL_STRINGS = ("other", "not set", "", "N/A", "42", "x", "-", "été", " ", "two\nlines")


def strings(case: Case, name: str, spread: int) -> Iterator[str]:
    least, most = case.least("minLength"), case.most("maxLength")
    if least > patterns.MAX_STRING or (most is not None and least > most):
        return
    formats = (node.raw.get("format") for node in case.nodes if type(node.raw) is dict)
    formatted = [natural.FORMATTED[each] for each in formats if type(each) is str and each in natural.FORMATTED]
    usual = [*formatted, natural.string(name)]

    def fitted(text: str) -> str:
        if len(text) < least:
            text = (f"{text} " * (least // (len(text) + 1) + 1))[: least - 1] + (text[-1:] or "x")
        return text[:most]

    yield from map(fitted, usual)
    for pattern in case.all("pattern"):
        yield from patterns.matching(pattern, least)
    yield from map(fitted, _UNUSUAL_STRINGS)
    # Several patterns, or a pattern and a length, are often met by putting pieces together.
    pieces = [next(patterns.matching(pattern), "") for pattern in case.all("pattern")]
    if pieces:
        for text in ("".join(pieces), "".join(reversed(pieces))):
            yield from (text.ljust(least, "x"), text.rjust(least, "x"), text + "x", "x" + text, text + "2")
            yield text.ljust(least - 1, "x") + "2"
    yield from (fitted(f"{number}{usual[0]}") for number in range(2, spread + 2))


def numbers(case: Case, name: str, spread: int, *, whole: bool) -> Iterator[int | float]:
    lower, upper = case.bound(-1), case.bound(1)
    low, high = (exact(bound.value) if bound else None for bound in (lower, upper))
    steps = [exact(step) for step in case.all("multipleOf")] + [Fraction(1)] * whole
    usual = exact(natural.integer(name) if whole else natural.number(name))
    if steps:
        grids = [Fraction(lcm(*(step.numerator for step in steps)), gcd(*(step.denominator for step in steps)))]
    else:
        grids = [Fraction(1, 100 if usual.denominator > 2 else 2), Fraction(1, 1000)]
        if low is not None and high is not None and low < high:
            grids.append((high - low) / 4)
        yield from (_plain(edge) for edge in (low, high) if edge is not None and low == high)
    for grid in grids:
        centre = round(usual / grid)
        if low is not None:
            centre = max(centre, ceil(low / grid))
        if high is not None:
            centre = min(centre, floor(high / grid))
        for offset in range(spread):
            for multiple in (centre + offset, centre - offset - 1):
                point = multiple * grid
                inside = (low is None or point >= low) and (high is None or point <= high)
                if inside and whole == (point.denominator == 1) and _divides_in_floats(point, steps):
                    yield _plain(point)


def _plain(number: Fraction) -> Any:
    return round(number) if number.denominator == 1 or abs(number) > 2**53 else float(number)


def _divides_in_floats(number: Fraction, steps: list[Fraction]) -> bool:
    """Many validators divide in floating point, and would dispute that 0.3 is a multiple of 0.1."""
    return all(
        step.denominator == 1 or abs(number) > 2**53 or (float(number) / float(step)).is_integer() for step in steps
    )
