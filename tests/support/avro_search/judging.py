"""Whether what a library read is what was written.

A result is plain data, with bytes as Latin-1 text and a named type's full name, where known, under "$". An enum or a
fixed with a name has its value under "=". Libraries return stored values, so their meaning is judged here,
by the sense that the search gave each annotated type.
"""

import json
import math
import uuid

from tests.support.avro_search.edits import branches, full_name

PROMOTIONS = {
    "int": "long float double",
    "long": "float double",
    "float": "double",
    "string": "bytes",
    "bytes": "string",
}


def harms(writer, reader, value, result):
    """Yields "fails" or "changes" for each thing that went wrong."""
    if writer["type"] == "union":
        writer, value = value
    meant = _branch(writer, reader) if reader["type"] == "union" else reader
    name = result.get("$") if isinstance(result, dict) and reader["type"] == "union" else None
    result = _unnamed(result)
    if meant is None or name not in (None, "name" in meant and full_name(meant)):
        # It was read as another type than the one that the specification picks.
        yield "changes"
    elif writer["type"] == "record":
        if result.keys() - {"$"} != {one["name"] for one in meant["fields"]}:
            yield "changes"
        else:
            yield from _fields(writer, meant, value, result)
    elif writer["type"] in ("array", "map"):
        for key in value if writer["type"] == "map" else range(len(value)):
            yield from harms(writer["of"], meant["of"], value[key], result[key])
    elif writer["type"] == "enum":
        if result != (value if value in meant["symbols"] else meant.get("default")):
            yield "changes"
    else:
        yield from _scalar(writer, meant, value, result)


def _unnamed(result):
    return result.get("=", result) if isinstance(result, dict) else result


def _branch(writer, reader):
    alike = [branch for branch in branches(reader) if branch["type"] == writer["type"]]
    if "name" not in writer:
        wider = [branch for branch in branches(reader) if branch["type"] in PROMOTIONS.get(writer["type"], "").split()]
        return next(iter(alike + wider), None)
    name = full_name(writer)
    ranked = [branch for branch in alike if full_name(branch) == name]
    ranked += [branch for branch in alike if name in _aliases(branch)]
    return next(iter(ranked + [branch for branch in alike if branch["name"] == writer["name"]]), None)


def _aliases(node):
    return [alias if "." in alias else full_name(node | {"name": alias}) for alias in node.get("aliases", ())]


def _fields(writer, reader, value, result):
    types = {field["name"]: field["of"] for field in writer["fields"]}
    for field in reader["fields"]:
        source = next((name for name in [field["name"], *field.get("aliases", ())] if name in types), None)
        got = result[field["name"]]
        if source is None:
            if "default" not in field or not _is_default(field["of"], field["default"], got):
                yield "changes"
            continue
        try:
            yield from harms(types[source], field["of"], value[source], got)
        except (AttributeError, KeyError, IndexError, TypeError):
            yield "changes"  # Not even the shape is that of the value.


def _is_default(node, default, result):
    if default == {} and isinstance(result, dict) and result:
        records = [branch for branch in branches(node) if branch["type"] == "record"]
        return any(not any(_fields({"fields": []}, one, {}, result)) for one in records if _has_fields(one, result))
    if isinstance(result, float) and isinstance(default, int | float):
        return math.isclose(default, result, rel_tol=1e-6)
    return default == _unnamed(result)


def _has_fields(record, result):
    return result.keys() - {"$"} == {field["name"] for field in record["fields"]}


def _scalar(writer, reader, value, result):
    rounded = reader["type"] in ("float", "double") and math.isclose(value, result, rel_tol=1e-6)
    meant, taken = writer.get("sense"), reader.get("sense")
    width = {"int8": 8, "int16": 16}.get(reader.get("props", {}).get("connect.type"))
    if taken and not _has_form(taken, result):
        yield "fails"
    if (
        (value != result and not rounded)
        or (meant and taken and meant != taken)
        or (meant and "decimal" in meant and reader["type"] == "string")
        or (width and not -(2 ** (width - 1)) <= result < 2 ** (width - 1))
    ):
        yield "changes"


def _has_form(sense, stored):
    if sense.startswith("time"):
        return 0 <= stored < 86400 * 10 ** int(sense[-1])
    try:
        {"json": json.loads, "uuid": uuid.UUID}.get(sense, str)(stored)
    except ValueError:
        return False
    return not ("decimal" in sense and stored == "")
