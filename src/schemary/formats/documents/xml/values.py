"""Simple types: what they allow, and texts that they take."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import islice

from lxml import etree

from schemary.formats import natural
from schemary.formats.documents.xml.sniff import XSD
from schemary.formats.documents.xml.text import Node, local
from schemary.formats.jsonschema.syntax.patterns import matching

RANGES: dict[str, tuple[int | None, int | None]] = {
    "integer": (None, None),
    "nonNegativeInteger": (0, None),
    "positiveInteger": (1, None),
    "nonPositiveInteger": (None, 0),
    "negativeInteger": (None, -1),
}
for _name, _bits in {"byte": 8, "short": 16, "int": 32, "long": 64}.items():
    RANGES[_name] = -(2 ** (_bits - 1)), 2 ** (_bits - 1) - 1
    RANGES[f"unsigned{_name.title()}"] = 0, 2**_bits - 1

STRINGS = ("anySimpleType", "string", "normalizedString", "token")
WORDS = ("Name", "NCName", "NMTOKEN", "language", "ID", "IDREF", "ENTITY")
FLOATS = ("float", "double")
_WHITE_SPACE = {"anySimpleType": "preserve", "string": "preserve", "normalizedString": "replace", "union": "preserve"}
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
    spaces: str = ""
    """The `whiteSpace` facet."""
    nodes: tuple[Node, ...] = field(default=(), compare=False)
    """The restrictions that made it, the last first."""

    @property
    def free(self) -> bool:
        return not (self.facets or self.values or self.patterns)

    @property
    def white_space(self) -> str:
        return self.spaces or _WHITE_SPACE.get(self.base, "collapse")

    @cached_property
    def size(self) -> int:
        return 1 + sum(member.size for member in self.members)

    def __str__(self) -> str:
        name = f"{self.base} of {' or '.join(map(str, self.members))}" if self.members else local(self.base)
        rules = [f"{facet} {value}" for facet, value in self.facets.items()]
        rules += [f"pattern {pattern}" for pattern in self.patterns]
        rules += [f"whiteSpace {self.spaces}"] * bool(self.spaces)
        if self.values:
            rules.append(" | ".join(self.values[:8]) + " | ..." * (len(self.values) > 8))
        return f"{name} ({', '.join(rules)})" if rules else name

    def accepts(self, value: str) -> bool:
        probe = etree.Element("value")
        try:
            probe.text = value
        except ValueError:  # XML has no such character.
            return False
        return self._validator is not None and self._validator.validate(probe)

    def samples(self, name: str, other: "Simple | None" = None) -> Iterator[str]:
        """Valid values: natural ones first, then those at the edges of this type and of `other`."""
        plain = []
        for guess in dict.fromkeys(self._guesses(name, other)):
            if self.accepts(guess):
                plain.append(guess)
                yield guess
        yield from filter(self.accepts, (each for value in plain[:12] for each in _spellings(value)))

    def _guesses(self, name: str, other: "Simple | None") -> Iterator[str]:
        yield from self.values
        for member in self.members:
            yield from member._guesses(name, other)
        for pattern in self.patterns:
            for least in (0, 12):
                yield from matching(pattern.replace(r"\i", "[A-Z]").replace(r"\c", "[a-z]"), least)
        if self.base == "list":
            for item in islice(self.members[0].samples(name, other and (other.members or [other])[0]), 8):
                yield from (" ".join([item] * count) for count in range(2, 12))
        yield _LITERALS.get(self.base) or str(natural.integer(name) if self.base in RANGES else natural.string(name))
        yield from ("1", "text", "1.5", "-1", "0", "", "true", "ABC", "1.5E3", "0.123456789")
        yield from ("a b", " ", "a:b", "a_b", "%", "INF", "9" * 20, "-" + "9" * 20, "1990-01-01", "2090-01-01")
        for each in (self, other or self):
            yield from each.facets.values()
            for limit in (*RANGES.get(each.base, ()), *map(number, each.facets.values())):
                if limit is not None:
                    yield from (str(limit + step) for step in (0, 1, -1, Decimal("0.5"), Decimal("-0.5")))
                    yield from (str(limit + step) for step in (Decimal("1E-9"), Decimal("-1E-9")))
            for length in map(number, map(each.facets.get, ("length", "minLength", *_CEILINGS))):
                if length is not None and 0 <= length < 10_000:
                    yield from (letter * (int(length) + step) for letter in "xA1" for step in (0, 1, -1))
                    yield from (f"{sign}{'9' * int(length)}" for sign in ("-", "0.", "1.1", "-1"))
                    yield "x" + " " * max(int(length) - 1, 0)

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
        if self.spaces and not self.members:
            _add(rule, "whiteSpace", value=self.spaces)
        for facet, value in (*self.facets.items(), *(("enumeration", value) for value in self.values)):
            _add(rule, facet, value=value)


def _spellings(value: str) -> Iterator[str]:
    """Other ways to write a value, some of which mean the same in a given type."""
    yield from (f" {value} ", value + " " * 40, value.replace(" ", "\t"), value.replace(" ", "  "))
    yield from (f"{value}.0", f"0{value}", f"+{value}", f"{value}E0", "0" * 40 + value, f"{value}Z", f"{value}+01:00")


def _add(parent: Node, kind: str, **attributes: str) -> Node:
    node = etree.SubElement(parent, f"{{{XSD}}}{kind}", attributes)
    if kind == "simpleType":  # A base type comes before the facets.
        parent.insert(0, node)
    return node


def restricted(base: Simple, rule: Node) -> Simple:
    facets, spaces = dict(base.facets), base.spaces
    lists: dict[str, list[str]] = {"enumeration": [], "pattern": []}
    own: dict[str, str] = {}
    for node in rule:
        facet, value = local(node.tag), node.get("value", "")
        if facet in lists:
            lists[facet].append(value)
        elif facet == "whiteSpace" and value.strip() in ("preserve", "replace", "collapse"):
            spaces = value.strip()
        elif facet in _FACETS:
            for same_side in next((side for side in (_LOWER, _UPPER) if facet in side), ()):
                facets.pop(same_side, None)
            facets[facet] = own[facet] = _tighter(facet, own.get(facet, value.strip()), value.strip())
    patterns = (*base.patterns, "|".join(lists["pattern"])) if lists["pattern"] else base.patterns
    values = tuple(lists["enumeration"]) or base.values
    return Simple(
        base.base, facets, values, patterns, base.members, spaces, (*islice(rule.iterancestors(), 1), *base.nodes)
    )


def _tighter(facet: str, one: str, other: str) -> str:
    """The specification forbids a facet twice in one restriction, but libxml2 takes it, and applies both."""
    first, second = number(one), number(other)
    is_higher = one > other if first is None or second is None else first > second
    return one if is_higher == facet.startswith("min") else other


ANY_TEXT = Simple("string")
NO_TEXT = Simple("string", values=("",))


def number(text: str | None) -> Decimal | None:
    try:
        number = Decimal(text or "")
    except ArithmeticError:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 1000 else None
