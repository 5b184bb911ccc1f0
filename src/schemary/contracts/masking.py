"""Hides the tagged parts of a real record before it is shown. Where it cannot tell what a part is, it hides that."""

from typing import Any

from schemary.contracts.fields import JSON_ROOT
from schemary.contracts.tag_paths import TagPaths
from schemary.formats.errors import InvalidValue
from schemary.formats.schema import Schema
from schemary.formats.shapes import Shape, reachable
from schemary.model.contracts import Metadata

MASK = "***"


def masked(schema: Schema, metadata: Metadata | None, record: Any, message: str | None = None) -> Any:
    """A copy of a decoded record, with `MASK` for each value whose field or type has any tag."""
    paths, root = TagPaths(metadata.tags if metadata else None), schema.shape(message)
    if not (paths or schema.tags() or any(map(_has_tags, reachable(root)))):
        return record
    try:
        if schema.format == "JSON":
            return _by_subschemas([root], record, (JSON_ROOT, JSON_ROOT), paths)
        return _by_type(root, record, paths)
    except RecursionError:
        return MASK


def has_tags(schema: Schema, metadata: Metadata | None) -> bool:
    """In any of the kinds of record that it describes."""
    shapes = (shape for root in schema.shapes() for shape in reachable(root))
    return bool(TagPaths(metadata.tags if metadata else None) or schema.tags() or any(map(_has_tags, shapes)))


def as_referenced(metadata: Metadata | None, format: str) -> Metadata | None:
    """A schema's tag paths, for one that refers to it. JSON Schema's start at its root, which can then be anywhere."""
    if not (metadata and metadata.tags and format == "JSON"):
        return metadata
    return Metadata(tags={"**" + path.removeprefix(JSON_ROOT): tags for path, tags in metadata.tags.items() if tags})


def renumbered(written: Schema, later: Schema, message: str) -> list[str]:
    """The full names that the later Protobuf schema gives to other fields than the record's own does."""
    old, new = (
        {member.full_name: member.number for shape in reachable(schema.shape(message)) for member in shape.members}
        for schema in (written, later)
    )
    return [name for name, number in old.items() if new.get(name, number) != number]


def _has_tags(shape: Shape) -> bool:
    return bool(shape.tags or any(member.tags for member in shape.members))


def _by_type(shape: Shape, value: Any, paths: TagPaths) -> Any:
    """In Avro and Protobuf, a value has one type, and a member that the type lacks could be anything."""
    # An `Any` holds a message of another type, whose tags this shape does not know.
    if shape.tags or shape.logical == "google.protobuf.Any":
        return MASK
    if shape.branches:
        try:
            ((index, inner),) = shape.branches.of(value)
        except InvalidValue:
            return MASK
        shown = _by_type(shape.parts[index][1], inner, paths)
        return shown if inner is value else dict.fromkeys(value, shown)
    if shape.type == "ARRAY" and isinstance(value, list):
        return [_by_type(shape.parts[0][1], item, paths) for item in value]
    if shape.type == "MAP" and isinstance(value, dict):
        return {key: _by_type(shape.parts[0][1], item, paths) for key, item in value.items()}
    if shape.type != "RECORD":
        return MASK if shape.parts or isinstance(value, dict | list) else value
    plain = {one.name: one.shape for one in shape.members if not (one.tags or paths.tags_of(one.full_name))}
    if shape.logical and not shape.members:
        return value
    if shape.logical:
        return _by_type(plain["value"], value, paths) if "value" in plain else MASK
    if not isinstance(value, dict):
        return MASK
    return {key: _by_type(plain[key], item, paths) if key in plain else MASK for key, item in value.items()}


def _by_subschemas(shapes: list[Shape], value: Any, full_names: tuple[str, str], paths: TagPaths) -> Any:
    """In JSON Schema, every subschema that could bear on a value counts, whether or not the value fits it.

    A value has one full name with the keys of the maps on its way, and one without, as `tagged_fields` lists it.
    """
    shapes = list(dict.fromkeys(shapes))
    seen = set(shapes)
    for shape in shapes:
        fresh = {part for _, part in shape.parts} - seen if shape.is_union else set()
        seen |= fresh
        shapes += fresh
    if any(shape.tags for shape in shapes) or any(map(paths.tags_of, full_names)):
        return MASK
    kind = "ARRAY" if isinstance(value, list) else "MAP"
    contents = [part for shape in shapes if shape.type == kind for _, part in shape.parts]
    if isinstance(value, list):
        return [_by_subschemas(contents, item, full_names, paths) for item in value]
    if not isinstance(value, dict):
        return value
    declared: dict[str, list[Shape]] = {}
    for member in (member for shape in shapes for member in shape.members if member.name in value):
        declared.setdefault(member.name, []).append(member.shape)
    literal, listed = full_names
    return {
        key: _by_subschemas(
            [*contents, *declared.get(key, ())],
            item,
            (f"{literal}.{key}", listed if contents and key not in declared else f"{listed}.{key}"),
            paths,
        )
        for key, item in value.items()
    }
