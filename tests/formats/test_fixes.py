import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import TextEdit
from schemary.formats.fixes import fixed
from schemary.formats.levels import judge
from schemary.formats.source import Source

ORDER = """{
\t"type": "record", "name": "Order", // what a customer buys
\t"fields": [
\t\t{"name": "id", "type": "long"},
\t\t{
\t\t\t"name": "note",
\t\t\t"type": "string" // free text
\t\t}
\t]
}
"""


def findings(format, old, new, level="BACKWARD"):
    result = judge(
        Source(format, new).validate(), [(1, Source(format, old).parse())], level, lenient=False, explain=True
    )
    return result.findings + result.warnings


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_patch_keeps_layout_comments_and_line_breaks(mark, newline):
    patch = [{"op": "add", "path": "/fields/1/default", "value": "é"}]
    wanted = ORDER.replace('"string" // free text\n', '"string", // free text\n\t\t\t"default": "é"\n')
    assert fixed(mark + ORDER.replace("\n", newline), patch, None) == mark + wanted.replace("\n", newline)
    removal = [{"op": "remove", "path": "/fields/1/default"}]
    assert fixed(wanted.replace("\n", newline), removal, None) == ORDER.replace("\n", newline)


def test_a_type_that_joins_a_union_keeps_its_text():
    text = '{"type": {"type":   "array", /* of what */ "items": "int"}}'
    patch = [{"op": "replace", "path": "/type", "value": ["null", {"type": "array", "items": "int"}]}]
    assert fixed(text, patch, None) == '{"type": ["null", {"type":   "array", /* of what */ "items": "int"}]}'


KEYS = st.sampled_from(["a", "b", "c,", "//", "é"])
VALUES = st.recursive(
    st.none() | st.integers() | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.lists(VALUES, max_size=3) | st.dictionaries(KEYS, VALUES), VALUES, st.sampled_from([None, 0, 2]), st.data())
def test_an_operation_on_the_text_does_what_it_does_to_the_data(document, value, indent, data):
    text = json.dumps(document, indent=indent).replace("\n", data.draw(st.sampled_from(["\n", "\r\n", " // x, ]\n"])))
    wanted, path = copy.deepcopy(document), ""
    holder = wanted
    while True:
        keys = list(holder) if isinstance(holder, dict) else list(range(len(holder)))
        key = data.draw(st.sampled_from([*keys, "-"]))
        path += "/" + str(key).replace("/", "~1")
        if key == "-" or not isinstance(holder[key], list | dict) or data.draw(st.booleans()):
            break
        holder = holder[key]
    kind = "add" if key == "-" else data.draw(st.sampled_from(["add", "replace", "remove"]))
    if kind == "remove":
        del holder[key]
    elif kind == "add" and isinstance(holder, list):
        holder.insert(len(holder) if key == "-" else key, value)
    else:
        holder[key] = value
    result = fixed(text, [{"op": kind, "path": path, "value": value}], None)
    assert json.loads(result.replace("// x, ]", "")) == wanted


@pytest.mark.parametrize(
    ("patch", "edits"),
    [
        ([{"op": "remove", "path": "/fields/7"}], None),
        ([{"op": "add", "path": "/name/x", "value": 1}], None),
        ([{"op": "move", "path": "/name"}], None),
        ([{}], None),
        (None, [TextEdit(3, "other", "")]),
    ],
)
def test_a_fix_for_another_text_is_refused(patch, edits):
    with pytest.raises(InvalidSchema, match="does not fit"):
        fixed(ORDER, patch, edits)


def proto(body, syntax="proto3"):
    lines = "".join(f"    {line}\n" for line in body.split("|"))
    return f'syntax = "{syntax}";\n// Zoë\'s {{\nmessage M {{\n{lines}}}\n'


@pytest.mark.parametrize(
    ("syntax", "old", "new", "wanted"),
    [
        ("proto3", "int64 a = 1;", "string  a = 1; // why", "int64  a = 1; // why"),
        ("proto3", "repeated int32 a = 1;", "int32 a = 1;", "repeated int32 a = 1;"),
        ("proto3", "map<string, int64> a = 1;", "bool a = 1;", "map<string, int64> a = 1;"),
        ("proto3", "int32 a = 1;|bool b = 2;", "int32 a = 0x2;|bool b = 1;", "int32 a = 1;|bool b = 2;"),
        ("proto2", "", "required int32 a = 1;", "optional int32 a = 1;"),
        ("proto2", "optional int32 a = 1;", "required int32 a = 1;", "optional int32 a = 1;"),
        ("proto2", "required bool a = 1;", "optional bool b = 2;", "optional bool b = 2;|required bool a = 1;"),
        (
            "proto3",
            "enum E { A = 0; B = 1; }|E e = 1;",
            "enum E { A = 0; }|E e = 1;",
            "enum E { A = 0; B = 1; }|E e = 1;",
        ),
        ("proto3", "reserved 1;", "int32 a = 1;", "int32 a = 2;|reserved 1;"),
    ],
)
def test_protobuf_fixes_lead_to_a_text_that_passes(syntax, old, new, wanted):
    old, text = proto(old, syntax), proto(new, syntax)
    first, *_ = findings("PROTOBUF", old, text)
    assert fixed(text, None, first.edits) == proto(wanted, syntax)
    assert findings("PROTOBUF", old, proto(wanted, syntax)) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("optional int64 a = 1;", 'optional string a = 1 [default = "x"];'),
        ("required int64 a = 1;", "reserved 1;"),
        ("message N {}|optional N a = 1;", "optional int32 a = 1;"),
    ],
)
def test_no_protobuf_fix_is_offered_that_would_not_compile(old, new):
    found = findings("PROTOBUF", proto(old, "proto2"), proto(new, "proto2"))
    assert found
    assert [finding.edits for finding in found] == [None] * len(found)


def test_a_patch_that_adds_to_many_objects_gives_what_its_operations_give_in_turn():
    text = '{"a": {}, "b": [{"c": {"d": 1}},\n  {\n    "e": 2 // Two.\n  }]}'
    patch = [{"op": "add", "path": f"{way}/x", "value": None} for way in ("/b/1", "", "/a", "/b/0/c", "/b/0")]
    in_turn = text
    for operation in patch:
        in_turn = fixed(in_turn, [operation], None)
    assert fixed(text, patch, None) == in_turn
    assert in_turn.count('"x": null') == 5
