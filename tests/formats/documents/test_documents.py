"""Detection, the formats that have no comparison, and what no document may make a parser do."""

import json
import socket
import subprocess
import sys

import pytest

from schemary.formats.errors import InvalidSchema, Unsupported
from schemary.formats.table import detect, schema_class

XS = 'xmlns:xs="http://www.w3.org/2001/XMLSchema"'
WSDL = """<definitions name="Shop" xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="urn:shop">
<message name="Ask"><part name="body" element="s:Order"/></message>
<portType name="Orders"><operation name="Place"><input message="s:Ask"/></operation></portType>
</definitions>"""
CONNECT = {
    "type": "struct",
    "name": "shop.Envelope",
    "fields": [{"field": "after", "type": "struct", "optional": True, "fields": [{"field": "id", "type": "int32"}]}],
}
TEXTS = [
    ("OPENAPI", '{"info": {"title": "A", "version": "1"}, "paths": {}, "openapi": "3.1.0"}'),
    ("OPENAPI", "# Shop\nswagger: '2.0'\ninfo: {title: A, version: '1'}\npaths: {}\n"),
    ("ASYNCAPI", "asyncapi: 3.0.0\ninfo: {title: A, version: '1'}\n"),
    ("GRAPHQL", '# Shop\n"The root."\ntype Query {\nopenapi: String\n}\n'),
    ("WSDL", WSDL),
    ("XSD", f'<?xml version="1.0" encoding="UTF-16"?>\n<!-- <a> -->\n<xs:schema {XS}/>'),
    ("XML", '<!DOCTYPE schema [<!ENTITY a "b">]>\n<schema>&a;</schema>'),
]


def parse(format, text, **options):
    return schema_class(format).parse(text, {}, **options)


@pytest.mark.parametrize(("format", "text"), TEXTS)
def test_a_text_is_detected_however_it_was_saved(format, text):
    saved = "\ufeff" + text.replace("\n", "\r\n")
    assert detect(text) == detect(saved) == format
    assert parse(format, text).normalized() == parse(format, saved).normalized()


def test_a_mention_of_a_format_is_not_that_format():
    assert detect('{"properties": {"openapi": {"type": "string"}, "asyncapi": {}}}') == "JSON"
    assert detect("type anything here") is None


def test_detection_loads_no_parser_for_plain_text():
    script = "import sys; from schemary.formats.table import detect; detect('hello'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "schemary.formats.documents.xml.schema" in loaded
    assert not {"graphql", "lxml", "yaml"} & set(loaded)


@pytest.mark.parametrize(
    ("format", "text", "paths"),
    [
        ("XML", '<a x="1"><b/><b><c/></b></a>', ["a", "a.@x", "a.b", "a.b.c"]),
        ("KCONNECT", json.dumps(CONNECT), ["after", "after.id"]),
        (
            "WSDL",
            WSDL,
            [
                *("message.Ask", "message.Ask.body"),
                *("portType.Orders", "portType.Orders.Place", "portType.Orders.Place.input"),
            ],
        ),
    ],
)
def test_formats_without_a_comparison_have_a_structure_and_say_so(format, text, paths):
    schema = parse(format, text)
    assert [row.path for row in schema.fields()] == paths
    assert not schema.comparable
    with pytest.raises(Unsupported):
        schema.compare(schema, "backward")


def test_canonical_xml_ignores_layout_but_not_text():
    canonical = parse("XML", '<a x="1" y="2"><b> c</b></a>').normalized()
    assert parse("XML", "<a y='2' x='1'>\n <!-- d -->\n <b> c</b>\n</a>").normalized() == canonical
    assert parse("XML", '<a x="1" y="2"><b>c</b></a>').normalized() != canonical


def doubling(first, step, count=40):
    return first + "".join(step.format(new=number + 1, old=number) for number in range(count))


TYPE = f'<xs:schema {XS}><xs:complexType name="T">{{}}</xs:complexType></xs:schema>'
BAD = [
    ("XML", "<a>\n<b></a>", "line 2, column"),
    ("XML", "", "empty"),
    ("XML", "<a>" * 5000 + "</a>" * 5000, "depth"),
    (
        "XML",
        "<!DOCTYPE a [" + doubling('<!ENTITY e0 "ha">', '<!ENTITY e{new} "&e{old};&e{old};">', 30) + "]><a>&e30;</a>",
        "(?i)entity",
    ),
    ("XSD", "<schema/>", "root element"),
    (
        "XSD",
        f"<xs:schema {XS}>"
        + doubling(
            '<xs:group name="g0"><xs:sequence><xs:element name="a"/></xs:sequence></xs:group>',
            '<xs:group name="g{new}"><xs:choice>' + '<xs:group ref="g{old}"/>' * 2 + "</xs:choice></xs:group>",
        )
        + "</xs:schema>",
        "expands to more than",
    ),
    ("XSD", TYPE.format('<xs:choice maxOccurs="9">' * 60 + "</xs:choice>" * 60), "repeated groups"),
    ("XSD", TYPE.format("<xs:sequence>" + '<xs:any minOccurs="0"/>' * 2000 + "</xs:sequence>"), "too large"),
    ("WSDL", WSDL.replace('<portType name="Orders"', "<portType"), "line 3, column 1: <portType> needs a name"),
    ("KCONNECT", json.dumps(CONNECT).replace("int32", "int"), "at /fields/0/fields/0: unknown type 'int'"),
    ("KCONNECT", '{"type": "array"}', 'needs "items"'),
    ("OPENAPI", doubling("a0: &a0 [x]\n", "a{new}: &a{new} [*a{old}, *a{old}]\n"), "aliases expand"),
    ("OPENAPI", doubling("a0: &a0 {x: 1}\n", "a{new}: &a{new} {{<<: [*a{old}, *a{old}]}}\n"), "aliases expand"),
    ("OPENAPI", doubling("a0: &a0 []\n", "a{new}: &a{new} [*a{old}]\n", 400), "nested more than"),
    ("OPENAPI", "a: &a [*a]", "needs an anchor"),
    ("OPENAPI", "a: " + "[" * 100_000, "nested more than|nesting depth"),
    ("OPENAPI", "a: 1\na: 2", "line 2, column 1: the key 'a' appears twice"),
    ("ASYNCAPI", "a: !include other.yaml", "tag !include"),
    ("ASYNCAPI", "just words", "must be a JSON or YAML object"),
]


@pytest.mark.parametrize(("format", "text", "error"), BAD, ids=[f"{format} {error}" for format, _, error in BAD])
def test_bad_or_unbounded_input_is_refused_with_its_cause(format, text, error):
    with pytest.raises(InvalidSchema, match=error):
        parse(format, text)


def test_refs_that_double_at_each_step_are_never_written_out():
    def version(leaf):
        schemas = {"S0": {"type": leaf}}
        for number in range(1, 40):
            schemas[f"S{number}"] = {"properties": {key: {"$ref": f"#/definitions/S{number - 1}"} for key in "ab"}}
        info = {"title": "A", "version": "1"}
        return parse("OPENAPI", json.dumps({"swagger": "2.0", "info": info, "paths": {}, "definitions": schemas}))

    assert len(version("string").fields()) < 200
    assert 0 < len(version("integer").compare(version("string"), "backward").findings) < 200


OUTSIDE = [
    ("XML", '<!DOCTYPE a [<!ENTITY e SYSTEM "URL">]><a>&e;</a>'),
    ("XML", '<!DOCTYPE a SYSTEM "URL"><a>&e;</a>'),
    ("XML", '<!DOCTYPE a [<!ENTITY % p SYSTEM "URL">%p;]><a>&e;</a>'),
    ("XSD", f'<xs:schema {XS}><xs:include schemaLocation="URL"/></xs:schema>'),
    ("XSD", f'<xs:schema {XS}><xs:redefine schemaLocation="URL"/></xs:schema>'),
    ("XSD", f'<xs:schema {XS}><xs:import namespace="urn:a" schemaLocation="URL"/></xs:schema>'),
    ("OPENAPI", "openapi: 3.1.0\ninfo: {title: A, version: '1'}\ncomponents: {schemas: {A: {$ref: 'URL'}}}"),
    ("ASYNCAPI", "asyncapi: 3.0.0\ninfo: {title: A, version: '1'}\nchannels: {a: {$ref: 'URL'}}"),
]


@pytest.mark.parametrize(("format", "text"), OUTSIDE)
def test_no_file_is_read_and_no_url_is_opened(format, text, tmp_path):
    # Each file would make its document valid, were it read.
    contents = {"XML": '<!ENTITY e "found">' if "a [<!ENTITY e" not in text else "found", "XSD": f"<xs:schema {XS}/>"}
    target = tmp_path / "outside"
    target.write_text(contents.get(format, "{}"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for url in (str(target), target.as_uri(), f"http://127.0.0.1:{listener.getsockname()[1]}/outside"):
            with pytest.raises(InvalidSchema, match=r"never (read|opened)"):
                parse(format, text.replace("URL", url))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
