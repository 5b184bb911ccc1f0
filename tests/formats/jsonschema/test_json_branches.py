import json

from schemary.formats.source import Source


def kinds(writer, reader):
    earlier, candidate = (Source("JSON", json.dumps(schema)).parse() for schema in (writer, reader))
    return {finding.kind for finding in candidate.compare(earlier, "backward").findings}


def test_each_type_is_matched_to_the_readers_branches_on_its_own():
    branches = [{"type": "string", "maxLength": 5}, {"type": "integer"}, {"type": "number", "minimum": 10}]
    found = kinds({"type": ["string", "integer", "null"]}, {"oneOf": branches})
    assert found == {"MAX_LENGTH_ADDED", "COMBINED_TYPE_SUBSCHEMAS_CHANGED", "SUM_TYPE_NARROWED"}


def test_branches_may_cover_a_type_between_them():
    assert kinds({"type": "number"}, {"anyOf": [{"maximum": 0}, {"minimum": 0}]}) == set()
    assert kinds({"type": "number"}, {"anyOf": [{"maximum": 0}, {"minimum": 1}]}) != set()
