"""Matches the writer's values to the branches of a reader's `anyOf` or `oneOf`.

The writer's own unions have been split by now, and what is left is taken one JSON type at a time. The values of each
type need a branch that accepts them all. Under `oneOf` they also need every other branch to reject them all, since a
value that matches two branches is invalid. For example:

    writer  {"type": ["string", "integer", "null"]}
    reader  {"oneOf": [{"type": "string", "maxLength": 5}, {"type": "integer"}, {"type": "number", "minimum": 10}]}

- No branch accepts every string. The first is the closest, so its own break is reported: MAX_LENGTH_ADDED.
- The second accepts every integer, but 10 matches the third too: COMBINED_TYPE_SUBSCHEMAS_CHANGED.
- No branch is for null: SUM_TYPE_NARROWED.

Branches can also cover a type between them, as `{"maximum": 0}` and `{"minimum": 0}` do. That is reported here as a
break, and the walk withdraws it once the validation library has shown that no value is rejected.
"""

from collections.abc import Iterator

from schemary.formats.jsonschema.compat.breaks import Break, Lead, found
from schemary.formats.jsonschema.compat.comparer import Comparer
from schemary.formats.jsonschema.compat.unions import Union, plainly_disjoint
from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.jsonschema.syntax.nodes import NOTHING, NUMBERS, OF_TYPE, TYPE_ORDER, Node

_NUMBER = Node({}, NUMBERS)


def compare_union(walk: Comparer, case: Case, reader: Node, keyword: str) -> Iterator[Break]:
    union = walk.unions[reader, keyword]
    writer_unions = (walk.unions[node, keyword] for node in case.nodes if keyword in node.rules)
    if any(walk.equal(each.node, union.node) for each in writer_unions):
        return
    unmatched_types: set[str] = set()
    for values in _split_by_type(case):
        accepting = _accepting_branch(walk, values, union)
        if accepting is None:
            candidates = union.overlapping(values) or _edited_branches(values, union)
            if candidates:
                yield from _breaks_of_closest(walk, values, union, candidates)
            else:
                unmatched_types |= values.types
        elif keyword == "oneOf" and (second := _second_match(walk, values, union, accepting)):
            yield _ambiguity(case, values, reader, union, (accepting, second))
    if unmatched_types:
        types = frozenset(unmatched_types)
        yield found("SUM_TYPE_NARROWED", keyword, case, reader, Node({}, types), detail=types)


def _split_by_type(case: Case) -> list[Case]:
    """Integers and fractions stay together, as a schema's `number` has them."""
    if len(case.types) == 1 or case.types == NUMBERS:
        return [case]
    if case.types >= NUMBERS:
        types = [*(OF_TYPE[name] for name in TYPE_ORDER if name in case.types - NUMBERS), _NUMBER]
    else:
        types = [OF_TYPE[name] for name in TYPE_ORDER if name in case.types]
    return [case.plus(node) for node in types]


def _accepting_branch(walk: Comparer, values: Case, union: Union) -> Node | None:
    # Most branches are unchanged, and finding an equal one costs far less than comparing.
    for node in values.nodes:
        if unchanged := union.equal_branches(node):
            return unchanged[0]
    return next((branch for branch in union.overlapping(values) if not walk.compare(values, branch)), None)


def _second_match(walk: Comparer, values: Case, union: Union, accepting: Node) -> Node | None:
    """Another branch that may accept some of the values. One that the writer's own `oneOf` excluded cannot."""
    excluded = {accepting}.union(*map(union.equal_branches, values.ruled_out()))
    others = (branch for branch in union.candidates(values) if branch not in excluded)
    return next((branch for branch in others if not walk.disjoint(values, branch)), None)


def _ambiguity(case: Case, values: Case, reader: Node, union: Union, matches: tuple[Node, Node]) -> Break:
    was_any_of = any(keyword == "anyOf" for _, keyword in case.chosen)
    kind = "COMBINED_TYPE_CHANGED" if was_any_of else "COMBINED_TYPE_SUBSCHEMAS_CHANGED"
    matching_both = Lead(values.plus(matches[1]), union.node)
    return Break(kind, "oneOf", case, reader, (matching_both,), tuple(sorted(matches, key=union.branches.index)))


def _edited_branches(values: Case, union: Union) -> list[Node]:
    """Of branches that accept none of the values, those that look like an edit of the writer's branch.

    An object whose required `id` went from string to integer is one. An object with another discriminator is not.
    """
    same_type = [branch for branch in union.branches if values.types & union.case_of(branch).types]
    if len(same_type) == 1 and not values.has_sibling_of_same_type:
        return same_type
    return [branch for branch in same_type if not plainly_disjoint(values, union.case_of(branch), by_type=False)]


def _breaks_of_closest(walk: Comparer, values: Case, union: Union, candidates: list[Node]) -> list[Break]:
    """Those of the branch that was probably meant for the values: most property names in common, then fewest breaks."""

    def distance(branch: Node) -> tuple[int, int]:
        other = union.case_of(branch)
        declared = values.declared.keys() & other.declared.keys()
        required = values.required.keys() & other.required.keys()
        return -len(declared) - len(required), len(walk.compare(values, branch))

    breaks = walk.compare(values, min(candidates, key=distance))
    if len(candidates) == 1:
        return breaks
    # Another candidate may accept what the closest rejects, so an example is also sought outside them all.
    outside_all = Lead(values.plus(without=candidates), NOTHING)
    return [each._replace(leads=(*each.leads, outside_all)) for each in breaks]
