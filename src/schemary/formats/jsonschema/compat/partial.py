"""A reader that declares only some properties. It accepts a record that lacks one, unless it says `required`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from time import thread_time
from typing import NamedTuple

from schemary.formats import effort, needs
from schemary.formats.errors import Unsupported
from schemary.formats.findings import Example, Finding, Position
from schemary.formats.jsonschema.compat.breaks import Break, Lead, Step
from schemary.formats.jsonschema.compat.unions import plainly_disjoint
from schemary.formats.jsonschema.syntax import engine
from schemary.formats.jsonschema.syntax.cases import Case, in_place, item_rule, property_rules
from schemary.formats.jsonschema.syntax.document import Document
from schemary.formats.jsonschema.syntax.nodes import NOTHING, OF_TYPE, TYPES, Equality, Node, enum_of
from schemary.formats.jsonschema.syntax.outline import outline

_EFFORT, _SECONDS = 20_000, 0.5
"""For all the examples of one comparison."""

_ABSENT, _COVERED, _DECLARED = range(3)
"""How firmly a writer has a property: not at all, by a rule for other properties, or by name."""


class _Shape:
    """One branch of a subschema, with all that may say what its values hold."""

    def __init__(self, case: Case) -> None:
        self.case = case
        optional = [branch for node, keyword in case.choices() for branch in node.rules[keyword]]
        optional += [node for keyword in ("if", "then", "else") for node in case.all(keyword)]
        optional += [node for by_name in case.all("dependentSchemas") for node in by_name.values()]
        self.nodes = [*case.nodes, *in_place(*optional, surely=False)]
        declared = (item for node in self.nodes for item in node.rules.get("properties", {}).items())
        self.names = dict.fromkeys(name for name, child in declared if child.target.types)
        self.names |= dict.fromkeys(name for node in self.nodes for name in node.rules.get("required", ()))

    def firmness(self, name: str) -> int:
        if name in self.names:
            return _DECLARED
        rules = [rule.target for rule in property_rules(self.nodes, name)]
        return _COVERED if any(rule.types and not rule.accepts_all for rule in rules) else _ABSENT

    def member(self, key: str | int | None) -> list[Node]:
        """What describes a property, an item, or with None the properties that it does not name."""
        if isinstance(key, str):
            return property_rules(self.nodes, key)
        if key is not None:
            return [rule for node in self.nodes if (rule := item_rule(node, key))]
        patterned = [rule for node in self.nodes for rule in node.rules.get("patternProperties", {}).values()]
        return patterned + [rule for node in self.nodes if (rule := node.rules.get("additionalProperties"))]


class Removal(NamedTuple):
    path: str
    name: str
    readers: Sequence[Node]
    """The reader's subschemas that may name the property."""
    writer: Case
    steps: tuple[Step, ...]

    def explains(self, broken: Break) -> bool:
        return broken.keyword == "required" and broken.detail == self.name and broken.reader in self.readers


def removals(reader: Node, writer: Node, latest: Node) -> list[Removal]:
    """The properties that the reader names, that `latest` has, and that the writer lacks."""
    found: dict[str, Removal] = {}
    equal, seen = Equality(), set()
    pending: list[tuple[Sequence[Node], Sequence[Node], Sequence[Node], str, tuple[Step, ...]]]
    pending = [([reader], [latest], [writer], "", ())]
    for readers, olds, news, path, steps in effort.checked(pending):
        key = tuple(tuple(node.target for node in nodes) for nodes in (readers, olds, news))
        if key in seen or (len(olds) == len(news) and all(map(equal, olds, news))):
            continue
        seen.add(key)
        for read, old, successors in _matched(_shapes(readers), _shapes(olds), _shapes(news)):
            case = successors[0].case
            for member, inner, step in _members(read, case, path):
                if isinstance(member, str) and max(new.firmness(member) for new in successors) < old.firmness(member):
                    found.setdefault(inner, Removal(inner, member, read.nodes, case, steps))
                elif (wanted := read.member(member)) and (before := old.member(member)):
                    after = list(dict.fromkeys(node for new in successors for node in new.member(member)))
                    pending.append((wanted, before, after, inner, (*steps, step)))
    return list(found.values())


def _shapes(nodes: Iterable[Node]) -> list[_Shape]:
    """Those that can hold anything. A subschema's first union is taken branch by branch."""
    cases = []
    for node in nodes:
        case = Case([node])
        if choices := case.choices():
            holder, keyword = choices[0]
            cases += [Case((node, branch), chosen=frozenset(choices[:1])) for branch in holder.rules[keyword]]
        else:
            cases.append(case)
    return [_Shape(case) for case in cases if not case.types.isdisjoint(("object", "array"))]


def _matched(
    readers: list[_Shape], olds: list[_Shape], news: list[_Shape]
) -> Iterator[tuple[_Shape, _Shape, list[_Shape]]]:
    """Each branch that was read, with those that take its place. One that has none is no longer written."""
    for read in readers:
        candidates = _overlapping(news, read) if news else [_Shape(Case(()))]
        for old in _overlapping(olds, read) if candidates else ():
            yield read, old, _overlapping(candidates, old) or candidates


def _overlapping(shapes: list[_Shape], other: _Shape) -> list[_Shape]:
    """With one shape there is nothing to tell apart, and a changed type must not hide what else changed."""
    return [each for each in effort.checked(shapes) if len(shapes) == 1 or not plainly_disjoint(each.case, other.case)]


def _members(read: _Shape, case: Case, path: str) -> Iterator[tuple[str | int | None, str, Step]]:
    """What the reader describes, each with its path and the step to it in the writer's `case`."""
    for name in read.names:
        yield name, f"{path}.{name}" if path else name, Step(case, name)
    prefix = max(len(node.rules.get("prefixItems", ())) for node in read.nodes)
    for index in range(prefix + 1):
        yield index, path + (f"[{index}]" if index < prefix else "[]"), Step(case, index)
    yield None, path + "{}", Step(case, Case([OF_TYPE["string"]], (Node({"enum": enum_of(*case.declared)}),)))


def findings(found: Sequence[Removal], candidate: Document, reader: Node, *, explain: bool) -> list[Finding]:
    result = []
    for removal in found:
        home = removal.writer.home or candidate.root
        result.append(needs.removed(removal.path, Position(file=candidate.name_of(home) or None, pointer=home.pointer)))
    if explain and found:
        _prove(zip(found, result, strict=True), candidate.root, reader)
    return result


def _prove(reported: Iterable[tuple[Removal, Finding]], writer: Node, reader: Node) -> None:
    from schemary.formats.jsonschema.compat.samples import GaveUp, ValueGenerator

    generator = ValueGenerator(effort=_EFFORT, full=True)
    generator.until = thread_time() + _SECONDS
    for removal, finding in reported:
        lacking = Node({"properties": {removal.name: NOTHING}}, TYPES["object"])
        with suppress(GaveUp, RecursionError, Unsupported):
            for value, _ in islice(generator.follow(Lead(removal.writer, NOTHING, removal.steps, (lacking,))), 5):
                if engine.accepts(writer, value):
                    passes = engine.accepts(reader, value)
                    result = f"The reader {'finds no' if passes else 'rejects it, as it has no'} `{removal.path}`."
                    finding.example = Example(value, "changes" if passes else "fails", result)
                    break
        finding.no_example = None if finding.example else "No small record was found that shows this."


def paths_read(reader: Node, writer: Node) -> list[str]:
    rows = outline(reader)
    named = {row.path for row in rows} | set(Case([reader]).required)
    named |= {f"{row.path}.{name}" for row in rows for name in Case([row.node]).required}
    return [row.path for row in outline(writer) if row.path in named]
