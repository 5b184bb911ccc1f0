"""Compares what objects and arrays hold."""

from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse

from schemary.formats import effort
from schemary.formats.jsonschema.compat.breaks import Break, Lead, Step, found, summed
from schemary.formats.jsonschema.compat.comparer import Comparer
from schemary.formats.jsonschema.syntax import engine, patterns
from schemary.formats.jsonschema.syntax.cases import Case, closure, item_rule, property_rules
from schemary.formats.jsonschema.syntax.nodes import ANYTHING, NOTHING, OF_TYPE, TYPES, Node, enum_of, unshared

_OBJECT, _ARRAY = TYPES["object"], TYPES["array"]


def compare_objects(walk: Comparer, case: Case, reader: Node) -> Iterator[Break]:
    yield from _required(walk, case, reader)
    yield from _properties(walk, case, reader, reader)
    if "unevaluatedProperties" in reader.rules:
        branches = (*reader.rules.get("anyOf", ()), *reader.rules.get("oneOf", ()))
        rule = closure(reader, surely=True, also=[branch for branch in branches if not walk.compare(case, branch)])
        yield from _properties(walk, case, reader, rule) if rule else ()
    if "propertyNames" in reader.rules:
        yield from _names(walk, case, reader)
    if "dependentRequired" in reader.rules or "dependentSchemas" in reader.rules:
        yield from _dependencies(walk, case, reader)


def _required(walk: Comparer, case: Case, reader: Node) -> Iterator[Break]:
    if "required" not in reader.rules:
        return
    always, declared, writers = case.required, case.declared, case.objects
    for name in filterfalse(always.__contains__, reader.rules["required"]):
        child = reader.rules.get("properties", {}).get(name)
        if child and child.annotated("default") and walk.exempts_leniently():
            continue
        if name in declared or not child:
            kind = "REQUIRED_ATTRIBUTE_ADDED"
        else:
            kind = f"REQUIRED_PROPERTY_ADDED_TO_{'OPEN' if _unconstrained(writers, name) else 'UNOPEN'}_CONTENT_MODEL"
        yield found(kind, "required", case, reader, Node({"properties": {name: NOTHING}}, _OBJECT), detail=name)


def _unconstrained(writers: list[Node], name: str) -> bool:
    return all(rule.target.accepts_all for rule in property_rules(writers, name))


def _was_open(case: Case, name: str) -> bool:
    """Whether any value was allowed under a name, as is not known of one that only a branch declares."""
    return (name in case.declared or name not in case.named) and _unconstrained(case.objects, name)


def _properties(walk: Comparer, case: Case, reader: Node, rule: Node) -> Iterator[Break]:
    """`rule` is the reader itself, or the restatement of its `unevaluatedProperties`."""
    theirs, mine, writers = rule.rules.get("properties", {}), case.declared, case.objects
    named = case.named if "unevaluatedProperties" in case.keywords else mine
    constrains_others = "additionalProperties" in rule.rules or "patternProperties" in rule.rules
    # Most properties of most pairs are unchanged.
    names: Iterable[str] = theirs if "patternProperties" in rule.rules else unshared(theirs, mine)
    for name in chain(names, filterfalse(theirs.__contains__, named)) if constrains_others else names:
        shared = name in mine and name in theirs
        if shared and "patternProperties" not in rule.rules and walk.equal(mine[name], theirs[name]):
            continue
        if not all(engine.accepts(allowed, name) for allowed in case.all("propertyNames")):
            continue
        child, step = Case(property_rules(writers, name)), Step(case, name)
        for wanted in property_rules([rule], name):
            inner = [each.under(step, name) for each in walk.compare(child, wanted)]
            if not inner or shared:
                yield from inner
            elif name in theirs and wanted is not theirs[name]:
                if not (_was_open(case, name) and walk.exempts_leniently()):
                    yield summed("PATTERN_PROPERTY_ADDED", "patternProperties", case, reader, inner, wanted.keys[-1])
            elif name in theirs:
                if not _was_open(case, name):
                    kind = "PROPERTY_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL"
                elif walk.partial or walk.exempts_leniently():
                    continue
                elif name not in reader.rules.get("required", ()):
                    kind = "OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL"
                elif wanted.annotated("default"):
                    kind = "REQUIRED_PROPERTY_WITH_DEFAULT_ADDED_TO_OPEN_CONTENT_MODEL"
                else:
                    kind = "PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL"
                yield summed(kind, "properties", case, reader, inner, name)
            elif wanted.types:
                kind = "PROPERTY_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL"
                yield summed(kind, "properties", case, reader, inner, name)
            elif not walk.exempts_leniently():
                yield summed("PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL", "properties", case, reader, inner, name)
    if constrains_others:
        yield from _undeclared(walk, case, reader, rule, [*named, *theirs])


def _undeclared(walk: Comparer, case: Case, reader: Node, rule: Node, declared: list[str]) -> Iterator[Break]:
    """Properties that neither side names: those that match each of the writer's patterns, then the rest."""
    writers = case.objects
    mine = list(dict.fromkeys(key for node in writers for key in node.rules.get("patternProperties", ())))
    theirs = rule.rules.get("patternProperties", {})
    for own in (*mine, None):
        roots = [root for node in writers if (root := _rule_for_pattern(node, own))]
        if not all(root.types for root in roots):
            continue
        child = Case(roots)
        wanted_by_pattern = {key: node for key, node in theirs.items() if key == own or key not in mine}
        if own not in theirs and "additionalProperties" in rule.rules:
            wanted_by_pattern[None] = rule.rules["additionalProperties"]
        for pattern, wanted in effort.checked(wanted_by_pattern.items()):
            if own and pattern and patterns.disjoint(own, pattern):
                continue
            if own is None and any(map(patterns.matches_everything, mine)):
                continue
            if pattern is None and any(map(patterns.matches_everything, theirs)):
                continue
            if not (inner := walk.compare(child, wanted)):
                continue
            avoided = [*(mine if own is None else ()), *(theirs if pattern is None else ())]
            names = Case(
                [
                    OF_TYPE["string"],
                    *case.all("propertyNames"),
                    *(Node({"pattern": key}) for key in (own, pattern) if key),
                ],
                (Node({"enum": enum_of(*declared)}), *(Node({"pattern": key}) for key in avoided)),
            )
            if (own or pattern) and own != pattern and engine.covers(NOTHING, names.as_node()):
                continue
            inner = [each.under(Step(case, names), "*") for each in inner]
            is_open = all(root.target.accepts_all for root in roots)
            if own == pattern and wanted.types and not is_open:
                yield from inner
            elif (is_open or not wanted.types) and walk.exempts_leniently():
                continue
            elif own is None and pattern is None:
                keyword = "additionalProperties" if rule is reader else "unevaluatedProperties"
                change = "NARROWED" if wanted.types else "REMOVED"
                kind = f"{keyword.removesuffix('Properties').upper()}_PROPERTIES_{change}"
                yield summed(kind, keyword, case, reader, inner)
            else:
                kind = "PATTERN_PROPERTY_REMOVED" if pattern is None else "PATTERN_PROPERTY_ADDED"
                yield summed(kind, "patternProperties", case, reader, inner, own if pattern is None else pattern)


def _rule_for_pattern(node: Node, pattern: str | None) -> Node | None:
    by_pattern = node.rules.get("patternProperties", {})
    rule: Node | None = node.rules.get("additionalProperties")
    return rule if pattern is None or not by_pattern else by_pattern.get(pattern)


def _names(walk: Comparer, case: Case, reader: Node) -> Iterator[Break]:
    names = Case([OF_TYPE["string"], *case.all("propertyNames")])
    for node in case.objects:
        if not node.rules.get("additionalProperties", ANYTHING).types and not node.rules.get("patternProperties"):
            names = names.plus(Node({"enum": enum_of(*node.rules.get("properties", ()))}))
    inner = walk.exact.compare(names, reader.rules["propertyNames"])
    # Confluent refuses a pattern that rejects nothing when it is on a value, and passes it on a name.
    if inner := [each for each in inner if not each.vacuous]:
        rejected = inner[0].lead.case.plus(without=[reader.rules["propertyNames"]])
        lead = Lead(Case(()), NOTHING, (Step(case, rejected),))
        yield Break("PROPERTY_NAMES_NARROWED", "propertyNames", case, reader, (lead,), doubtful=inner[0].doubtful)


def _dependencies(walk: Comparer, case: Case, reader: Node) -> Iterator[Break]:
    for keyword in ("dependentRequired", "dependentSchemas"):
        for name, rule in reader.rules.get(keyword, {}).items():
            if not Case(property_rules(case.objects, name)).types:
                continue
            implied = [schemas[name] for schemas in case.all("dependentSchemas") if name in schemas]
            present = case.plus(Node({"required": [name]}, _OBJECT), *implied)
            own = [needs[name] for needs in case.all(keyword) if name in needs]
            if keyword == "dependentSchemas":
                inner = walk.compare(present, rule)
                yield from (
                    inner
                    if own or not inner
                    else [summed("DEPENDENCY_SCHEMA_ADDED", keyword, case, reader, inner, name)]
                )
            elif missing := [needed for needed in rule if needed not in present.required]:
                change = "ADDED" if not own else "EXTENDED" if set(own[0]) <= set(rule) else "CHANGED"
                wanted = Node({"required": [name], "properties": {missing[0]: NOTHING}}, _OBJECT)
                yield found(f"DEPENDENCY_ARRAY_{change}", keyword, case, reader, wanted, detail=(name, *missing))


def compare_arrays(walk: Comparer, case: Case, reader: Node) -> Iterator[Break]:
    mine, theirs, most = case.prefix_length(), len(reader.rules.get("prefixItems", ())), case.most("maxItems")
    rest = max(mine, theirs)
    for index in range(rest + 1 if most is None else min(rest + 1, most)):
        child, wanted = case.item(index), item_rule(reader, index)
        if not child.types:
            break
        if wanted is None or not (inner := walk.compare(child, wanted)):
            continue
        inner = [each.under(Step(case, index), index if index < rest else None) for each in inner]
        is_open = all(node.accepts_all for node in child.nodes)
        if mine <= index < theirs:
            kind = "ITEM_ADDED_TO_OPEN" if is_open else "ITEM_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN"
            yield summed(f"{kind}_CONTENT_MODEL", "prefixItems", case, reader, inner, index)
        elif theirs <= index < mine and (theirs or not wanted.types):
            kind = "ITEM_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN" if wanted.types else "ITEM_REMOVED_FROM_CLOSED"
            yield summed(f"{kind}_CONTENT_MODEL", "prefixItems", case, reader, inner, index)
        elif index == rest and (is_open or not wanted.types):
            kind = "SCHEMA_ADDED" if not rest else f"ADDITIONAL_ITEMS_{'NARROWED' if wanted.types else 'REMOVED'}"
            yield summed(kind, "items", case, reader, inner, index)
        else:
            yield from inner
    if "contains" in reader.rules:
        yield from _contains(walk, case, reader)
    if "unevaluatedItems" in reader.rules and not engine.covers(reader, case.plus(OF_TYPE["array"]).as_node()):
        kind = f"UNEVALUATED_ITEMS_{'NARROWED' if reader.rules['unevaluatedItems'].types else 'REMOVED'}"
        longer = Node({"minItems": Case([reader]).prefix_length() + 1}, _ARRAY)
        yield found(kind, "unevaluatedItems", case, reader, longer)._replace(doubtful=True)


def _contains(walk: Comparer, case: Case, reader: Node) -> Iterator[Break]:
    wanted, least, most = reader.rules["contains"], reader.rules.get("minContains", 1), reader.rules.get("maxContains")
    own = [node.rules for node in case.nodes if "contains" in node.rules]
    narrower = [rules for rules in own if not walk.exact.compare(Case([rules["contains"]]), wanted)]
    suspects = []
    if least and not any(rules.get("minContains", 1) >= least for rules in narrower):
        if narrower:
            kind = f"MIN_CONTAINS_{'INCREASED' if 'minContains' in narrower[0] else 'ADDED'}"
            suspects.append(found(kind, "minContains", case, reader, OF_TYPE["array"]))
        else:
            lacking = Node({"items": Node({"not": wanted})}, _ARRAY)
            suspects.append(found(f"CONTAINS_{'NARROWED' if own else 'ADDED'}", "contains", case, reader, lacking))
    wider = [rules for rules in own if "maxContains" in rules and walk.equal(rules["contains"], wanted)]
    if most is not None and not any(rules["maxContains"] <= most for rules in wider):
        many = Node({"contains": wanted, "minContains": most + 1}, _ARRAY)
        suspects.append(found(f"MAX_CONTAINS_{'DECREASED' if wider else 'ADDED'}", "maxContains", case, reader, many))
    yield from (each for each in suspects if not engine.covers(each.lead.reader, case.as_node()))
