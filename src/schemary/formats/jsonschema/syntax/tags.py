"""`confluent:tags`, under Confluent's paths: `object.address.object.city`, `oneof.1.object`."""

from collections.abc import Iterator, Sequence
from typing import Any

from schemary.formats import effort
from schemary.formats.errors import InvalidSchema
from schemary.formats.schema import Tagging

TAGS = "confluent:tags"

Entity = tuple[Tagging, dict[str, Any]]

_UNIONS = ("allOf", "anyOf", "oneOf")
_CONDITIONS = ("if", "then", "else")
_DEFINITIONS = ("definitions", "$defs")


def tags(data: Any) -> list[Tagging]:
    found: dict[int, Tagging] = {}
    for tagging, raw in _entities(data, ""):
        if tagging.tags:
            found.setdefault(id(raw), tagging)
    return list(found.values())


def retag(data: Any, add: Sequence[Tagging], remove: Sequence[Tagging]) -> None:
    by_path = {(tagging.entity, tagging.path): raw for tagging, raw in _entities(data, "")}
    edits = [(tagging, True) for tagging in add] + [(tagging, False) for tagging in remove]
    for tagging, adding in edits:
        path = tagging.path.removeprefix(".")
        raw = by_path.get((tagging.entity, path))
        if raw is None and (raw := _at(data, f"{path}.", record=tagging.entity == "sr_record")) is None:
            raise InvalidSchema(f"nothing in the schema has the path {tagging.path!r}; paths look like 'object.name'")
        raw[TAGS] = [tag for tag in dict.fromkeys([*tags_in(raw), *tagging.tags]) if adding or tag not in tagging.tags]
        if not raw[TAGS]:
            del raw[TAGS]


def _at(raw: Any, path: str, *, record: bool) -> dict[str, Any] | None:
    """Each step of `path` ends in a dot. Like Confluent, it passes over a union that the schema does not spell out."""
    while type(raw) is dict:
        effort.check()
        step, _, path = path.partition(".")
        keyword = next((keyword for keyword in _UNIONS if keyword.lower() == step), None)
        if keyword:
            index, _, path = path.partition(".")
            if type(raw.get(keyword)) is list and not path.startswith("conditional."):
                raw = {str(n): branch for n, branch in enumerate(sorted(raw[keyword], key=_rank))}.get(index)
        elif step == "conditional":
            step, _, path = path.partition(".")
            raw = raw.get(step) if step in _CONDITIONS else None
        elif step in ("array", "not"):
            raw = raw.get("items" if step == "array" else step)
        elif step != "object":
            return None
        elif not path:
            return raw if record else None
        else:
            # A name may hold dots, so the longest that fits is taken.
            members = {f"{name}.": child for name, child in _members(raw, "properties").items()}
            defined = {f"{key}.{name}.": child for key in _DEFINITIONS for name, child in _members(raw, key).items()}
            name = max(filter(path.startswith, members | defined), key=len, default="")
            raw, path = (members | defined).get(name), path.removeprefix(name)
            if not path:
                return raw if name in members and not record else None
    return None


def tags_in(raw: Any) -> list[str]:
    return [str(tag) for tag in raw[TAGS]] if type(raw) is dict and type(raw.get(TAGS)) is list else []


def _members(raw: dict[str, Any], keyword: str) -> dict[str, Any]:
    group = raw.get(keyword)
    return {name: child for name, child in group.items() if type(child) is dict} if type(group) is dict else {}


def _entities(raw: Any, scope: str) -> Iterator[Entity]:
    if type(raw) is not dict:
        return
    effort.check()
    declared = raw.get("type")
    if type(declared) is list:
        # Confluent reads a list of types as a union of them.
        for index, name in enumerate(
            sorted(set(map(str, declared)), key=lambda name: name.replace("integer", "number"))
        ):
            if name in ("object", "array"):
                yield from _inside(raw, f"{scope}anyof.{index}.", name)
    for name in ("object", "array"):
        yield from _inside(raw, scope, name) if type(declared) is not list else ()
    for keyword in _UNIONS:
        if type(raw.get(keyword)) is list:
            for index, branch in enumerate(sorted(raw[keyword], key=_rank)):
                yield from _entities(branch, f"{scope}{keyword.lower()}.{index}.")
    for keyword in _CONDITIONS:
        yield from _entities(raw.get(keyword), f"{scope}allof.0.conditional.{keyword}.")
    yield from _entities(raw.get("not"), f"{scope}not.")


def _inside(raw: dict[str, Any], scope: str, kind: str) -> Iterator[Entity]:
    if kind == "array":
        yield from _entities(raw.get("items"), f"{scope}array.")
        return
    scope += "object"
    if "properties" in raw or "object" in str(raw.get("type")):
        yield Tagging("sr_record", scope, tags_in(raw)), raw
    for name, child in _members(raw, "properties").items():
        yield Tagging("sr_field", f"{scope}.{name}", tags_in(child)), child
        yield from _entities(child, f"{scope}.{name}.")
    for keyword in _DEFINITIONS:
        for name, child in _members(raw, keyword).items():
            yield from _entities(child, f"{scope}.{keyword}.{name}.")


def _rank(raw: Any) -> tuple[Any, ...]:
    """Confluent numbers a union's branches after sorting them by kind, notes and properties."""
    if type(raw) is not dict:
        return (str(raw).lower(),)
    kinds = {"$ref": "reference", **dict.fromkeys(_UNIONS, "combined"), "enum": "enum", "const": "const", "not": "not"}
    declared = raw.get("type", "object" if "properties" in raw else "empty")
    plain = declared.replace("integer", "number") if type(declared) is str else "combined"
    notes = (str(raw.get(keyword, "")) for keyword in ("title", "description", "default"))
    names = sorted(_members(raw, "properties"))
    return next((kind for keyword, kind in kinds.items() if keyword in raw), plain), *notes, len(names), names
