"""Which values of a discriminator's property choose which schema."""

from schemary.formats.documents.apidoc.cursor import Cursor, Steps


def property_name(schema: Cursor) -> str:
    """OpenAPI 2.0 and AsyncAPI give the name alone."""
    return schema.text("discriminator") or schema.raw("discriminator").text("propertyName")


def tags(schema: Cursor, branch: Cursor) -> list[str]:
    """Empty if the branch has no name, or lists the values itself."""
    name = branch.steps[-1]
    mapping = schema.raw("discriminator").raw("mapping")
    mapped = [tag for tag, _ in mapping.entries() if name in _names(mapping.text(tag))]
    if mapped or name.isdigit():
        return mapped
    own = (each.at("properties", property_name(schema)) for each in (branch, *branch.at("allOf").elements()))
    return [] if any(each.raw("enum").present or each.raw("const").present for each in own) else [name]


def heirs(schemas: Cursor) -> dict[Steps, list[Cursor]]:
    """For each named schema, those that take it in with `allOf`."""
    found: dict[Steps, list[Cursor]] = {}
    for _, schema in schemas.entries():
        for parent in schema.at("allOf").elements():
            found.setdefault(parent.steps, []).append(schema)
    return found


def family(parent: Cursor, heirs: dict[Steps, list[Cursor]]) -> list[Cursor]:
    """A schema with all that descend from it."""
    members, seen = [parent], {parent.steps}
    for member in members:
        members += [each for each in heirs.get(member.steps, ()) if each.steps not in seen]
        seen.update(each.steps for each in heirs.get(member.steps, ()))
    return members


def plain_unions(root: Cursor) -> set[tuple[str | None, ...]]:
    """The branches of each `oneOf` that has no discriminator."""
    found, queue, seen = set(), [root.value], set()
    for value in queue:
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            queue += value.values() if isinstance(value, dict) else value
            if isinstance(value, dict) and "oneOf" in value and "discriminator" not in value:
                found.add(branch_names(root._replace(value=value)))
    return found


def branch_names(schema: Cursor) -> tuple[str | None, ...]:
    return tuple(each.steps[-1] for each in schema.raw("oneOf").elements())


def _names(target: str) -> tuple[str, str]:
    """A mapping gives a schema's name, its address, or its file."""
    last = target.rpartition("/")[2]
    return last, last.partition(".")[0] if "#" not in target else last
