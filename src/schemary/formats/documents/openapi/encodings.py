"""How a body's values are put on the wire, beyond what its schema allows: form encodings and XML names."""

from collections.abc import Iterator

from schemary.formats.documents.apidoc.cursor import Cursor, Steps
from schemary.formats.documents.apidoc.sameness import same
from schemary.formats.documents.openapi.operations import Operation
from schemary.formats.documents.openapi.parameters import style


def changed_fields(offered: Operation, used: Operation) -> Iterator[tuple[str, Cursor, Cursor]]:
    """The fields of a form that the two write differently."""
    for name in offered.form.keys() & used.form.keys():
        if offered.form[name].written_otherwise(used.form[name]):
            yield name, offered.form[name].cursor, used.form[name].cursor
    for media_type in offered.body.keys() & used.body.keys():
        holders = [each.cursor.at("requestBody", "content", media_type) for each in (offered, used)]
        for name in dict.fromkeys(name for each in holders for name, _ in each.at("encoding").entries()):
            declared = [each.at("schema", "properties") for each in holders]
            if any(each.present and not each.raw(name).present for each in declared):
                continue
            one, other = (each.at("encoding", name) for each in holders)
            restyled = style(one, "query", "array") != style(other, "query", "array")
            if restyled or not all(same(one.at(key), other.at(key)) for key in ("contentType", "headers")):
                yield name, one, other


def changed_xml(offered: Cursor, used: Cursor) -> Iterator[tuple[Cursor, Cursor]]:
    """The `xml` objects that differ, for values that both schemas have."""
    seen: set[tuple[Steps, Steps]] = set()
    queue = [(offered.followed(), used.followed())]
    for one, other in queue:
        if not (one.present and other.present) or (one.steps, other.steps) in seen:
            continue
        seen.add((one.steps, other.steps))
        if not same(one.at("xml"), other.at("xml")):
            yield one.raw("xml"), other.raw("xml")
        queue += ((each, other.at("properties", name)) for name, each in one.at("properties").entries())
        queue += ((one.at(key), other.at(key)) for key in ("items", "additionalProperties"))
        for key in ("allOf", "anyOf", "oneOf"):
            queue += zip(one.at(key).elements(), other.at(key).elements(), strict=False)
