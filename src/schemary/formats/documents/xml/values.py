"""Simple types: what they allow, and whether one takes every value of another."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

from lxml import etree

from schemary.formats import natural
from schemary.formats.documents.xml.sniff import XSD
from schemary.formats.documents.xml.text import Node, local

_RANGES: dict[str, tuple[int | None, int | None]] = {
    "integer": (None, None),
    "nonNegativeInteger": (0, None),
    "positiveInteger": (1, None),
    "nonPositiveInteger": (None, 0),
    "negativeInteger": (None, -1),
}
for _name, _bits in {"byte": 8, "short": 16, "int": 32, "long": 64}.items():
    _RANGES[_name] = -(2 ** (_bits - 1)), 2 ** (_bits - 1) - 1
    _RANGES[f"unsigned{_name.title()}"] = 0, 2**_bits - 1

# Each built-in type's literals are also literals of the one that it points to.
_WIDER = {
    **dict.fromkeys(_RANGES, "decimal"),
    **dict.fromkeys(("ID", "IDREF", "ENTITY", "language"), "NCName"),
    "decimal": "float",
    "float": "double",
    "NCName": "QName",
    "QName": "Name",
    "Name": "NMTOKEN",
}
_ANY_TEXT = ("anySimpleType", "string", "normalizedString", "token")
_LITERALS = {
    "date": natural.INSTANT[:10],
    "dateTime": natural.INSTANT,
    "time": natural.INSTANT[11:],
    "gYear": natural.INSTANT[:4],
    "gYearMonth": natural.INSTANT[:7],
    "duration": "P1D",
    "boolean": "true",
    "language": "en",
    "hexBinary": "0A",
    "base64Binary": "AQID",
}
_LOWER = ("minInclusive", "minExclusive")
_UPPER = ("maxInclusive", "maxExclusive")
_CEILINGS = ("maxLength", "totalDigits", "fractionDigits")
_FACETS = (*_LOWER, *_UPPER, *_CEILINGS, "minLength", "length")


@dataclass(frozen=True)
class Simple:
    base: str
    """A built-in type, `list`, `union`, or the name of a type that no reference supplies."""
    facets: dict[str, str] = field(default_factory=dict)
    values: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    members: tuple["Simple", ...] = ()

    @cached_property
    def size(self) -> int:
        return 1 + sum(member.size for member in self.members)

    def __str__(self) -> str:
        name = f"{self.base} of {' or '.join(map(str, self.members))}" if self.members else local(self.base)
        rules = [f"{facet} {value}" for facet, value in self.facets.items()]
        rules += [f"pattern {pattern}" for pattern in self.patterns]
        if self.values:
            rules.append(" | ".join(self.values[:8]) + " | ..." * (len(self.values) > 8))
        return f"{name} ({', '.join(rules)})" if rules else name

    def accepts(self, value: str) -> bool:
        probe = etree.Element("value")
        probe.text = value
        return self._validator is not None and self._validator.validate(probe)

    def samples(self, name: str, other: "Simple | None" = None) -> Iterator[str]:
        """Valid values: natural ones first, then those at the edges of this type and of `other`."""
        return filter(self.accepts, dict.fromkeys(self._guesses(name, other)))

    def _guesses(self, name: str, other: "Simple | None") -> Iterator[str]:
        yield from self.values
        for member in self.members:
            yield from member._guesses(name, other)
        yield _LITERALS.get(self.base) or str(natural.integer(name) if self.base in _RANGES else natural.string(name))
        yield from ("1", "text", "1.5", "-1", "0", "", "true", "ABC", "1.5E3", "0.123456789")
        for each in (self, other or self):
            yield from each.facets.values()
            for limit in (*_RANGES.get(each.base, ()), *map(_number, each.facets.values())):
                if limit is not None:
                    yield from (str(limit + step) for step in (0, 1, -1))
            for length in map(_number, map(each.facets.get, ("length", "minLength", *_CEILINGS))):
                if length is not None and 0 <= length < 10_000:
                    yield from (letter * (int(length) + step) for letter in "xA1" for step in (0, 1, -1))

    @cached_property
    def _validator(self) -> etree.XMLSchema | None:
        schema = etree.Element(f"{{{XSD}}}schema", nsmap={"xs": XSD})
        self._declare(_add(schema, "element", name="value"))
        try:
            return etree.XMLSchema(schema)
        except etree.XMLSchemaParseError:
            return None

    def _declare(self, parent: Node) -> None:
        # Patterns of one restriction are alternatives, so each needs its own.
        for pattern in self.patterns:
            parent = _add(_add(parent, "simpleType"), "restriction")
            _add(parent, "pattern", value=pattern)
        rule = _add(_add(parent, "simpleType"), "restriction")
        if self.members:
            holder = _add(_add(rule, "simpleType"), self.base)
            for member in self.members:
                member._declare(holder)
        else:
            rule.set("base", "xs:string" if self.base == "anySimpleType" else f"xs:{self.base}")
        for facet, value in (*self.facets.items(), *(("enumeration", value) for value in self.values)):
            _add(rule, facet, value=value)


def _add(parent: Node, kind: str, **attributes: str) -> Node:
    node = etree.SubElement(parent, f"{{{XSD}}}{kind}", attributes)
    if kind == "simpleType":  # A base type comes before the facets.
        parent.insert(0, node)
    return node


def restricted(base: Simple, rule: Node) -> Simple:
    facets = dict(base.facets)
    lists: dict[str, list[str]] = {"enumeration": [], "pattern": []}
    for node in rule:
        facet, value = local(node.tag), node.get("value", "")
        if facet in lists:
            lists[facet].append(value)
        elif facet in _FACETS:
            for same_side in next((side for side in (_LOWER, _UPPER) if facet in side), ()):
                facets.pop(same_side, None)
            facets[facet] = value.strip()
    patterns = (*base.patterns, "|".join(lists["pattern"])) if lists["pattern"] else base.patterns
    return replace(base, facets=facets, values=tuple(lists["enumeration"]) or base.values, patterns=patterns)


def covers(reader: Simple, writer: Simple) -> bool:
    """False also where it cannot be shown, as between two different patterns."""
    if reader == writer:
        return True
    free = not (reader.facets or reader.values or reader.patterns)
    if free and reader.base in _ANY_TEXT:
        return True
    if writer.values:
        return all(map(reader.accepts, writer.values))
    if writer.base == "union" and all(covers(reader, member) for member in writer.members):
        return True
    if reader.base == "union":
        return free and any(covers(member, writer) for member in reader.members)
    if reader.values or not _base_covers(reader, writer):
        return False
    return all(_has_pattern(writer, pattern) for pattern in reader.patterns) and _facets_cover(reader, writer)


def _base_covers(reader: Simple, writer: Simple) -> bool:
    if reader.base == "list":
        return writer.base == "list" and covers(reader.members[0], writer.members[0])
    if reader.base in _ANY_TEXT:
        # A string counts the white space that a token drops, so lengths compare only one way.
        return writer.base in _ANY_TEXT and _ANY_TEXT.index(writer.base) <= max(_ANY_TEXT.index(reader.base), 2)
    if reader.base in _RANGES:
        return writer.base in _RANGES
    base: str | None = writer.base
    while base and base != reader.base:
        base = _WIDER.get(base)
    return base is not None


def _has_pattern(writer: Simple, pattern: str) -> bool:
    return any(
        pattern == own or pattern.startswith(f"{own}|") or pattern.endswith(f"|{own}") for own in writer.patterns
    )


def _facets_cover(reader: Simple, writer: Simple) -> bool:
    taken, written = _ceilings(reader), _ceilings(writer)
    for name, (limit, inclusive) in taken.items():
        if name not in written:
            return False
        own, reached = written[name]
        if isinstance(limit, Decimal) and isinstance(own, Decimal):
            if (own, reached) > (limit, inclusive):
                return False
        elif not (reader.accepts(str(own)) or (own == limit and reached <= inclusive)):
            return False
    return True


def _ceilings(simple: Simple) -> dict[str, tuple[Decimal | str, bool]]:
    """Each limit with whether it can be reached. Lower limits are negated, so that smaller is always stricter."""
    facets = dict(simple.facets)
    if "length" in facets:
        facets["minLength"] = facets["maxLength"] = facets.pop("length")
    limits: dict[str, tuple[Decimal | str, bool]] = {}
    whole = simple.base in _RANGES
    for side, end in zip(("min", "max"), _RANGES.get(simple.base, (None, None)), strict=True):
        if end is not None:
            limits[side] = Decimal(end if side == "max" else -end), True
    if whole:
        limits["fractionDigits"] = Decimal(0), True
    for facet, text in facets.items():
        name = facet[:3] if facet.endswith("clusive") else facet
        number, inclusive = _number(text), not facet.endswith("Exclusive")
        if number is None:
            limits[name] = text, inclusive
        elif number or facet != "minLength":
            number = number.copy_negate() if facet.startswith("min") else number
            limits[name] = (number - 1, True) if whole and not inclusive else (number, inclusive)
    return limits


def _number(text: str | None) -> Decimal | None:
    try:
        number = Decimal(text or "")
    except ArithmeticError:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 1000 else None
