"""The edit to the candidate that would remove each break. A reader has to allow more, and a writer less."""

from collections.abc import Callable
from functools import partial
from typing import Any

from schemary.formats.jsonschema.compat.breaks import Break
from schemary.formats.jsonschema.compat.edits import UNKNOWN, Editor, Patch
from schemary.formats.jsonschema.compat.wording import LIMITS, listed, membership, own_limit, subject
from schemary.formats.jsonschema.syntax import drafts
from schemary.formats.jsonschema.syntax.cases import item_rule, property_rules
from schemary.formats.jsonschema.syntax.nodes import (
    BARE_INTEGER,
    EVERY_TYPE,
    EXTERNAL,
    NUMBERS,
    Node,
    Types,
    type_names,
)
from schemary.formats.text.jsontext import excerpt

Hint = tuple[str, Patch]

_LENIENT = "set the subject's compatibilityPolicy to LENIENT"


def hint(broken: Break, editor: Editor, *, backward: bool) -> Hint:
    as_reader, as_writer = _HINTS.get(broken.keyword, (_remove_rule, _restore_rule))
    return (as_reader if backward else as_writer)(broken, editor)


def _member(keyword: str, value: Any) -> str:
    return f'"{keyword}": {excerpt(value, 80)}'


def _as(schema: Any) -> str:
    return _quoted(schema).replace(":", "as", 1) or "as it was"


def _quoted(schema: Any) -> str:
    """To end a sentence with, if it is short."""
    return "" if schema is UNKNOWN or len(excerpt(schema, 81)) > 80 else f": {excerpt(schema, 80)}"


def _type_value(types: Types) -> Any:
    names = type_names(types)
    return names[0] if len(names) == 1 else names


def _written(node: Node, keyword: str) -> str:
    return drafts.spelling(node.raw, keyword, node.draft)


def _remove_rule(broken: Break, editor: Editor) -> Hint:
    keys = [broken.detail] if broken.keyword == "dependentSchemas" else []
    which = f"`{broken.detail}` from the " if keys else ""
    text = f"Remove {which}`{_written(broken.reader, broken.keyword)}` {'of' if keys else 'from'} {subject(broken)}"
    if broken.case.all(broken.keyword):
        text += ", or put it back as it was"
    return f"{text}.", editor.drop(broken.reader, broken.keyword, *keys)


def _restore_rule(broken: Break, editor: Editor) -> Hint:
    keyword, holder = broken.keyword, broken.case.holder(broken.keyword)
    rule = broken.reader.rules[keyword]
    text = f"Put back the `{_written(broken.reader, keyword)}` of {subject(broken)} as it was."
    if keyword == "dependentSchemas":
        return text, editor.put(holder, keyword, editor.copy(rule[broken.detail]), broken.detail)
    if keyword in ("then", "else", "unevaluatedItems") or {"minContains", "maxContains"} & broken.reader.rules.keys():
        return text, []
    return text, editor.put(holder, keyword, editor.copy(rule) if type(rule) is Node else rule)


def _loosen_limit(broken: Break, editor: Editor) -> Hint:
    own = own_limit(broken)
    if own is None:
        return _remove_rule(broken, editor)
    patch = [] if own[0] == broken.keyword else editor.drop(broken.reader, broken.keyword)
    text = f"Put back {_member(*own)} on {subject(broken)}, or remove `{broken.keyword}`."
    return text, [*patch, *editor.put(broken.reader, *own)]


def _tighten_limit(broken: Break, editor: Editor) -> Hint:
    keyword, limit = broken.keyword, broken.reader.rules.get(broken.keyword, 1)
    holder = broken.case.holder(keyword, "contains") if keyword.endswith("Contains") else broken.case.holder(keyword)
    return f"Put back {_member(keyword, limit)} on {subject(broken)}.", editor.put(holder, keyword, limit)


def _widen_type(broken: Break, editor: Editor) -> Hint:
    if not broken.reader.types:
        earlier = editor.copy(broken.case.home)
        return f"Put back {subject(broken)} {_as(earlier)}.", editor.replace(broken.reader, earlier)
    if len(broken.detail) > 3:
        return f"Remove `type` from {subject(broken)}.", editor.drop(broken.reader, "type")
    both = _type_value(broken.reader.types | broken.detail)
    text = f"Set {_member('type', both)} on {subject(broken)}"
    if broken.kind == "TYPE_CHANGED" and broken.where and not broken.case.chosen:
        text += ", or keep its old type and put the new one in a new property"
    return f"{text}.", editor.put(broken.reader, "type", both)


def _narrow_type(broken: Break, editor: Editor) -> Hint:
    kept = broken.case.types - broken.detail
    home = next(
        (node for node in reversed(broken.case.nodes) if node.raw and node.types != EVERY_TYPE), broken.case.home
    )
    if not kept and (branch := broken.case.branch) and branch.target.types != EVERY_TYPE:
        return _without_branch(broken, editor, branch)
    if not kept and broken.keyword == "type":
        earlier = editor.copy(broken.reader)
        text = f"Put back {subject(broken)} {_as(earlier)}"
        if broken.where and broken.reader.types:
            text += ", and put the new type in a new property"
        return f"{text}.", editor.replace(home, earlier)
    if not kept or not (home and home.types > kept):
        return f"Limit {subject(broken)} to what the earlier `{broken.keyword}` allows.", []
    narrower = _type_value(kept)
    return f"Set {_member('type', narrower)} on {subject(broken)}.", editor.put(home, "type", narrower)


def _without_branch(broken: Break, editor: Editor, branch: Node) -> Hint:
    keyword, index = branch.keys[-2:]
    text = f"Remove branch {index} from the {keyword} of {subject(broken)} until every consumer can read it."
    return text, editor.drop(branch.parent, str(keyword), index)


def _widen_union(broken: Break, editor: Editor) -> Hint:
    if broken.kind != "SUM_TYPE_NARROWED":
        text = f"Use anyOf in place of oneOf for {subject(broken)}, or tell the branches apart by a required `const`."
        if "anyOf" in broken.reader.rules:
            return text, []
        added = editor.put(broken.reader, "anyOf", broken.reader.raw["oneOf"])
        return text, added + editor.drop(broken.reader, "oneOf")
    whole = broken.detail == broken.case.types and broken.case.home
    branch = editor.copy(broken.case.home) if whole else {"type": _type_value(broken.detail)}
    text = f"Keep a branch for such values in the {broken.keyword} of {subject(broken)}{_quoted(branch)}."
    return text, editor.put(broken.reader, broken.keyword, branch, "-")


def _narrow_union(broken: Break, editor: Editor) -> Hint:
    if broken.kind == "SUM_TYPE_NARROWED":
        return _narrow_type(broken, editor)
    return f"Put back the oneOf of {subject(broken)} as it was, so that no value matches two of its branches.", []


def _widen_enum(broken: Break, editor: Editor) -> Hint:
    if not broken.detail:
        return _remove_rule(broken, editor)
    text = f"Keep {listed(map(excerpt, broken.detail), 'and')} in the enum of {subject(broken)}."
    return text, editor.put(broken.reader, "enum", [*broken.reader.rules["enum"].values(), *broken.detail])


def _narrow_enum(broken: Break, editor: Editor) -> Hint:
    known, holder = broken.reader.rules["enum"], broken.case.holder("enum")
    kept = [value for key, value in (broken.case.members or {}).items() if key in known]
    if not kept and (branch := broken.case.branch) and branch.target is holder:
        return _without_branch(broken, editor, branch)
    if not kept:
        values = list(known.values())
        return f"Put back {_member('enum', values)} on {subject(broken)}.", editor.put(holder, "enum", values)
    values_lost = listed(map(excerpt, broken.detail), "and")
    text = f"Leave {values_lost} out of the enum of {subject(broken)} until every consumer has upgraded."
    return text, editor.put(holder, "enum", kept)


def _make_optional(broken: Break, editor: Editor) -> Hint:
    name = broken.detail
    return f"Take {excerpt(name)} out of `required`.", editor.unrequire(broken.reader, name)


def _keep_required(broken: Break, editor: Editor) -> Hint:
    name, holder = broken.detail, broken.case.holder("required", "properties")
    patch = editor.put(holder, "required", name, "-")
    earlier = broken.reader.rules.get("properties", {}).get(name)
    if earlier is None or name in broken.case.declared:
        return f"Keep {excerpt(name)} in `required`.", patch
    declaration = editor.put(holder, "properties", editor.copy(earlier), name)
    text = f"Keep {subject(broken, name)} {_as(editor.copy(earlier))}, and keep it in `required`."
    return text, declaration + patch if declaration and holder and type(holder.raw) is dict else []


def _admit_property(broken: Break, editor: Editor) -> Hint:
    name, where, change = broken.detail, subject(broken, broken.detail), membership(broken.kind)
    if change.startswith("removed"):
        earlier = editor.copy(broken.case.named[name])
        text = f"Keep {where} in `properties` {_as(earlier)}; it need not be required"
        text += f". To drop it anyway, {_LENIENT}." if change == "removed from closed" else "."
        by_pattern = "patternProperties" in broken.reader.rules and change == "removed"
        return text, [] if by_pattern else editor.put(broken.reader, "properties", earlier, name)
    declared = broken.reader.rules["properties"][name]
    if change == "added":
        covering = editor.copy(broken.case.named.get(name) or property_rules(broken.case.objects, name)[0])
        return f"Give {where} the rule that used to cover it{_quoted(covering)}.", editor.replace(declared, covering)
    notes = {key: declared.annotation(key) for key in ("title", "description", "default") if declared.annotated(key)}
    text = (
        f"If no producer has used that name, {_LENIENT}. Otherwise close the object with "
        '"additionalProperties": false, which takes one registration under NONE and makes every later optional '
        f"property safe. To pass as things stand, declare {where} with no constraints."
    )
    return text, editor.replace(declared, notes)


def _withhold_property(broken: Break, editor: Editor) -> Hint:
    name, where, change = broken.detail, subject(broken, broken.detail), membership(broken.kind)
    if change.startswith("added"):
        earlier = editor.copy(broken.reader.rules["properties"][name])
        text = f"Keep {where} in `properties` {_as(earlier)}"
        text += f", or if no producer will reuse that name, {_LENIENT}." if change == "added to open" else "."
        return text, editor.put(broken.case.holder("properties"), "properties", earlier, name)
    declared = broken.case.named[name]
    if change == "removed":
        covering = editor.copy(next(iter(property_rules([broken.reader], name)), None))
        return f"Give {where} the rule that used to cover it{_quoted(covering)}.", editor.replace(declared, covering)
    patch = editor.drop(declared.parent, "properties", name)
    if patch and declared.parent and name in broken.case.required:
        patch += editor.unrequire(declared.parent, name)
    return (
        f"Leave {where} out until every consumer has upgraded, or if they ignore unknown properties, {_LENIENT}.",
        patch,
    )


def _open_rest(broken: Break, editor: Editor) -> Hint:
    keyword = _written(broken.reader, broken.keyword)
    text = f"Remove `{keyword}` from {subject(broken)}"
    text += f", or if no producer sends such properties, {_LENIENT}." if "Properties" in keyword else "."
    return text, editor.drop(broken.reader, broken.keyword)


def _close_rest(broken: Break, editor: Editor) -> Hint:
    keyword = broken.keyword
    rule, holder = editor.copy(broken.reader.rules[keyword]), broken.case.holder(keyword, "properties", "prefixItems")
    text = f"Put back the `{_written(broken.reader, keyword)}` of {subject(broken)} {_as(rule)}."
    return text, editor.put(holder, keyword, rule)


def _edit_pattern(broken: Break, editor: Editor, *, backward: bool) -> Hint:
    pattern = broken.detail
    sources = broken.case.all("patternProperties") if backward else [broken.reader.rules.get("patternProperties", {})]
    node = broken.reader if backward else broken.case.holder("patternProperties", "properties")
    where = f"the patternProperties of {subject(broken)}"
    if earlier := next((rules[pattern] for rules in sources if pattern in rules), None):
        text = f"Keep {excerpt(pattern)} in {where} {_as(editor.copy(earlier))}."
        return text, editor.put(node, "patternProperties", editor.copy(earlier), pattern)
    holds = node is not None and pattern in node.rules.get("patternProperties", ())
    return f"Remove {excerpt(pattern)} from {where}.", editor.drop(node, "patternProperties", pattern) if holds else []


def _edit_position(broken: Break, editor: Editor, *, backward: bool) -> Hint:
    index = broken.detail
    mine, theirs = broken.case.item(index).home, item_rule(broken.reader, index)
    earlier, node = (mine, broken.reader) if backward else (theirs, broken.case.holder("prefixItems"))
    schema = editor.copy(earlier) if earlier else {}
    text = f"Give {subject(broken, index)} the rule that it had before{_quoted(schema)}."
    prefix = node.rules.get("prefixItems", ()) if node else ()
    if index < len(prefix):
        return text, editor.replace(prefix[index], schema)
    return text, editor.put(node, "prefixItems", schema, "-") if prefix and index == len(prefix) else []


def _drop_dependency(broken: Break, editor: Editor) -> Hint:
    name, *needed = broken.detail
    rest = [other for other in broken.reader.rules["dependentRequired"][name] if other not in needed]
    text = f"Take {listed(map(excerpt, needed), 'and')} out of what {subject(broken, name)} depends on."
    if rest:
        return text, editor.put(broken.reader, "dependentRequired", rest, name)
    return text, editor.drop(broken.reader, "dependentRequired", name)


def _keep_dependency(broken: Break, editor: Editor) -> Hint:
    name, *needed = broken.detail
    holder = broken.case.holder("dependentRequired")
    own = holder.rules.get("dependentRequired", {}).get(name, []) if holder else []
    text = f"Keep {listed(map(excerpt, needed), 'and')} in what {subject(broken, name)} depends on."
    return text, editor.put(holder, "dependentRequired", [*own, *needed], name)


def _admit_fraction(broken: Break, editor: Editor) -> Hint:
    wider = _type_value(broken.reader.types | NUMBERS)
    text = f"Set {_member('type', wider)} and {_member('multipleOf', 1)} on {subject(broken)}, or use a later draft."
    step = [] if "multipleOf" in broken.reader.rules else editor.put(broken.reader, "multipleOf", 1)
    return text, editor.put(broken.reader, "type", wider) + step


def _withhold_fraction(broken: Break, editor: Editor) -> Hint:
    return f"Keep {subject(broken)} an integer of draft 4 until every consumer has upgraded.", []


def _register_reference(broken: Break, editor: Editor) -> Hint:
    return f"Keep the `$ref` of {subject(broken)} as it was, or register its target and list it in `references`.", []


_Hinter = Callable[[Break, Editor], Hint]
_HINTS: dict[str, tuple[_Hinter, _Hinter]] = {
    **dict.fromkeys(LIMITS, (_loosen_limit, _tighten_limit)),
    **dict.fromkeys(("anyOf", "oneOf"), (_widen_union, _narrow_union)),
    **dict.fromkeys(("additionalProperties", "unevaluatedProperties", "items"), (_open_rest, _close_rest)),
    "type": (_widen_type, _narrow_type),
    BARE_INTEGER: (_admit_fraction, _withhold_fraction),
    "enum": (_widen_enum, _narrow_enum),
    "required": (_make_optional, _keep_required),
    "properties": (_admit_property, _withhold_property),
    "patternProperties": (partial(_edit_pattern, backward=True), partial(_edit_pattern, backward=False)),
    "prefixItems": (partial(_edit_position, backward=True), partial(_edit_position, backward=False)),
    "dependentRequired": (_drop_dependency, _keep_dependency),
    EXTERNAL: (_register_reference, _register_reference),
}
"""For each of the reader's keywords: the hint when the candidate reads, and when it writes."""
