"""Whether one simple type takes every text that another does, however the value is spelled."""

import re
from dataclasses import replace
from decimal import Decimal

from schemary.formats.documents.xml.values import FLOATS, RANGES, STRINGS, WORDS, Simple, number

# Each built-in type's literals are also literals of the one that it points to.
_WIDER = {
    **dict.fromkeys(RANGES, "decimal"),
    **dict.fromkeys(("ID", "IDREF", "ENTITY", "language"), "NCName"),
    "decimal": "float",
    "float": "double",
    "NCName": "QName",
    "QName": "Name",
    "Name": "NMTOKEN",
}
_LINKED = ("ID", "IDREF", "IDREFS", "ENTITY", "ENTITIES", "QName", "NOTATION")
"""Whether their values are valid depends on the rest of the document."""
_WHITE_SPACE = ("preserve", "replace", "collapse")
_TEXTUAL = (*STRINGS, *WORDS, "anyURI")
_LENGTHS = ("minLength", "maxLength")
_PATTERN_TOKEN = re.compile(r"\\.|.", re.DOTALL)
_MATCHES_NO_SPACE = re.compile(r"(?:\\[dwic.\-+*?()\[\]{}|\\^]|\[(?!\^)|[^\s.\\\[])*+")

Limits = dict[str, tuple[Decimal | str, bool]]
"""Each limit with whether it can be reached. Lower limits are negated, so that smaller is always stricter."""


def covers(reader: Simple, writer: Simple) -> bool:
    """False also where it cannot be shown, as between two different patterns."""
    if reader == writer or (reader.free and reader.base in STRINGS):
        return True
    if writer.base == "boolean" and all(each.base != "boolean" for each in (reader, *reader.members)):
        writer = Simple("token", values=tuple(filter(writer.accepts, ("true", "false", "1", "0"))))
    if writer.base == "union" and all(covers(reader, member) for member in writer.members):
        return True
    if reader.base == "union" and reader.free and writer.base != "union":
        each_value = [replace(writer, values=(value,)) for value in writer.values] or [writer]
        return all(any(covers(member, part) for member in reader.members) for part in each_value)
    if reader.base == "list" and reader.free and writer.base in (*WORDS, *RANGES, "decimal", *FLOATS):
        return covers(reader.members[0], writer)
    if writer.values and writer.base in _TEXTUAL and _reads_each_value_as_listed(reader, writer):
        return all(map(reader.accepts, filter(writer.accepts, writer.values)))
    if not (_takes_literals(reader, writer) and _patterns_cover(reader, writer)):
        return False
    if writer.values and _primitive(reader) == _primitive(writer) and writer.base not in _TEXTUAL:
        return reader.members == writer.members and all(map(replace(reader, patterns=()).accepts, writer.values))
    return not reader.values and _facets_cover(reader, writer)


def compares_alike(reader: Simple, writer: Simple) -> bool:
    """Whether two texts are one value for the reader just when they are for the writer, as keys need."""
    same_space = _primitive(reader) == _primitive(writer) and reader.white_space == writer.white_space
    return same_space and reader.members == writer.members


def _primitive(simple: Simple) -> str:
    return "decimal" if simple.base in RANGES else "string" if simple.base in (*STRINGS, *WORDS) else simple.base


def _tidier(reader: Simple, writer: Simple) -> int:
    """Above zero if the reader normalizes more white space than the writer, and below if less."""
    return _WHITE_SPACE.index(reader.white_space) - _WHITE_SPACE.index(writer.white_space)


def _reads_each_value_as_listed(reader: Simple, writer: Simple) -> bool:
    if reader.base in _LINKED and reader.base != writer.base:
        return False
    spaced = writer.white_space == "collapse" or any(re.search(r"\s", value) for value in writer.values)
    return _tidier(reader, writer) >= 0 or not spaced


def _takes_literals(reader: Simple, writer: Simple) -> bool:
    if reader.base == "list":
        return writer.base == "list" and covers(reader.members[0], writer.members[0])
    if reader.base == "union":
        return reader.members == writer.members
    if reader.base in STRINGS:
        return True
    if reader.base in RANGES:
        return writer.base in RANGES
    base: str | None = writer.base
    while base and base != reader.base:
        base = _WIDER.get(base)
    return base is not None


def _patterns_cover(reader: Simple, writer: Simple) -> bool:
    """A pattern meets the text after its white space is normalized."""
    tidier = _tidier(reader, writer)
    if tidier < 0 or (tidier > 0 and not any(map(_MATCHES_NO_SPACE.fullmatch, writer.patterns))):
        return not reader.patterns
    written = [_alternatives(pattern) for pattern in writer.patterns]
    return all(any(own <= _alternatives(pattern) for own in written) for pattern in reader.patterns)


def _alternatives(pattern: str) -> set[str]:
    found, groups, classes = [""], 0, 0
    for token in _PATTERN_TOKEN.findall(pattern):
        classes += (token == "[") - (token == "]")
        if not classes:
            groups += (token == "(") - (token == ")")
        if token == "|" and not (groups or classes):
            found.append("")
        else:
            found[-1] += token
    return set(found)


def _facets_cover(reader: Simple, writer: Simple) -> bool:
    written = _limits(writer)
    written |= _implied(writer, written)
    for name, (limit, inclusive) in _limits(reader).items():
        if name not in written or not _measures_alike(name, reader, writer):
            return False
        own, reached = written[name]
        # Rounding can take a number to a limit that it stays short of.
        reached |= reader.base in FLOATS and writer.base not in FLOATS
        if isinstance(limit, Decimal) and isinstance(own, Decimal):
            if (own, reached) > (limit, inclusive):
                return False
        elif not (replace(reader, patterns=()).accepts(str(own)) or (own == limit and reached <= inclusive)):
            return False
    return True


def _measures_alike(name: str, reader: Simple, writer: Simple) -> bool:
    if name not in _LENGTHS:
        return (writer.base, reader.base) != FLOATS
    if reader.base != writer.base and writer.base not in _TEXTUAL:
        return False
    # Only collapsing changes a length, and it only shortens.
    shorter = (reader.white_space == "collapse") - (writer.white_space == "collapse")
    return shorter >= 0 if name == "maxLength" else shorter <= 0


def _limits(simple: Simple) -> Limits:
    facets = dict(simple.facets)
    if "length" in facets:
        facets["minLength"] = facets["maxLength"] = facets.pop("length")
    limits: Limits = {}
    whole = simple.base in RANGES
    for side, end in zip(("min", "max"), RANGES.get(simple.base, (None, None)), strict=True):
        if end is not None:
            limits[side] = Decimal(end if side == "max" else -end), True
    if whole:
        limits["fractionDigits"] = Decimal(0), True
    for facet, text in facets.items():
        name = facet[:3] if facet.endswith("clusive") else facet
        value, inclusive = number(text), not facet.endswith("Exclusive")
        if value is None:
            limits[name] = text, inclusive
        elif (value or facet != "minLength") and not (whole and facet == "fractionDigits"):
            value = value.copy_negate() if facet.startswith("min") else value
            limits[name] = (Decimal(int(value) - 1), True) if whole and not inclusive else (value, inclusive)
    return limits


def _implied(simple: Simple, limits: Limits) -> Limits:
    """What follows from the limits that are stated: digits bound a number, and a whole number's range its digits."""
    known = {name: limit for name, (limit, _) in limits.items() if isinstance(limit, Decimal)}
    implied: dict[str, Decimal] = {}
    if simple.base in WORDS:
        implied["minLength"] = Decimal(-1)
    if 0 < (digits := known.get("totalDigits", Decimal(0))) < 1000:
        largest = Decimal("9" * int(digits))
        implied = {"min": largest, "max": largest, "fractionDigits": digits}
    elif simple.base in RANGES and "min" in known and "max" in known:
        implied["totalDigits"] = Decimal(max(known["min"].adjusted(), known["max"].adjusted()) + 1)
    return {name: (limit, True) for name, limit in implied.items() if name not in known or limit < known[name]}
