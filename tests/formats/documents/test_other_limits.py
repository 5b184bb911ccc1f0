"""Each limit that docs/other-formats.md states, from just inside and from just past it."""

import json

import pytest

from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source

HEAD = {"openapi": "3.1.0", "info": {"title": "A", "version": "1"}}
YAML_HEAD = "openapi: 3.1.0\ninfo: {title: A, version: '1'}\n"


def api(schemas):
    return Source("OPENAPI", json.dumps(HEAD | {"components": {"schemas": schemas}}))


def xsd(body):
    return Source("XSD", f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">{body}</xs:schema>')


def content(particles):
    return xsd(f'<xs:element name="e"><xs:complexType>{particles}</xs:complexType></xs:element>')


def json_nesting(depth):
    return Source("OPENAPI", json.dumps(HEAD)[:-1] + ', "x-a": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}")


def yaml_nesting(depth):
    return Source("OPENAPI", YAML_HEAD + "x-a: " + "[" * (depth - 1) + "]" * (depth - 1))


def aliases(characters):
    return Source("OPENAPI", YAML_HEAD + f"x-a: &a {'x' * (characters - 10)}\nx-b: *a\n")


def copied(size):
    document = json.dumps(HEAD | {"components": {"schemas": {"A": {"$ref": "a"}}}}, separators=",:")
    padding = "x" * (size - len(document) - len('{"title":""}'))
    return Source("OPENAPI", document, {"a": Source("JSON", f'{{"title":"{padding}"}}')})


def chained_refs(count):
    return api({f"S{n}": {"$ref": f"#/components/schemas/S{n + 1}"} for n in range(count)} | {f"S{count}": {}})


def xml_nesting(depth):
    return Source("XML", "<a>" * depth + "</a>" * depth)


def graphql_nesting(depth):
    return Source("GRAPHQL", "type Query { a: " + "[" * (depth - 1) + "Int" + "]" * (depth - 1) + " }")


def repeats(depth):
    inner = '<xs:choice maxOccurs="2">' * depth + '<xs:element name="a"/>' + "</xs:choice>" * depth
    return content(f"<xs:sequence>{inner}</xs:sequence>")


def derivations(count):
    link = '<xs:simpleType name="T{}"><xs:restriction base="{}"/></xs:simpleType>'
    return xsd("".join(link.format(n, f"T{n + 1}" if n < count - 1 else "xs:int") for n in range(count)))


def union_members(count):
    return xsd(f'<xs:simpleType name="T"><xs:union memberTypes="{"xs:int " * (count - 1)}"/></xs:simpleType>')


def particles(count):
    return content("<xs:choice>" + "".join(f'<xs:element name="e{n}"/>' for n in range(count - 1)) + "</xs:choice>")


LIMITS = [
    (json_nesting, 310, "nested too deeply"),
    (yaml_nesting, 310, "nested more than 310"),
    (aliases, 2_000_000, "more than 2,000,000 characters"),
    (copied, 20_000_000, "larger than 20,000,000 bytes"),
    (chained_refs, 101, "passes more than 100 others"),
    (xml_nesting, 256, "depth"),
    (graphql_nesting, 100, "nested more than 100"),
    (repeats, 12, "nested more than 12"),
    (derivations, 100, "nested more than 100"),
    (union_members, 5000, "more than 5000 types"),
    (particles, 5000, "more than 5000 elements"),
]


@pytest.mark.parametrize(("make", "most", "error"), LIMITS, ids=[make.__name__ for make, *_ in LIMITS])
def test_a_document_may_reach_a_limit_but_not_pass_it(make, most, error):
    make(most).validate().fields()
    with pytest.raises(InvalidSchema, match=error):
        make(most + 1).validate()


def test_a_content_model_that_takes_too_long_to_search_is_refused_as_undecided():
    def kinds(most):
        pair = '<xs:sequence maxOccurs="{}"><xs:element name="a"/><xs:element name="b"/></xs:sequence>'
        old, new = (content(pair.format(count)).parse() for count in (most, "unbounded"))
        return [each.kind for each in new.compare(old, "backward").findings]

    assert kinds(1000) == []
    assert kinds(100_000) == ["CONTENT_MODEL_UNDECIDED"]


def changed_schemas(count, **options):
    old, new = (api({f"S{n}": {"type": type} for n in range(count)}).parse() for type in ("string", "integer"))
    return new.compare(old, "backward", **options).findings


def test_only_the_first_20_findings_get_examples():
    assert [bool(each.example) for each in changed_schemas(21, explain=True)] == [True] * 20 + [False]


def test_no_more_schemas_are_compared_after_100_findings():
    assert len(changed_schemas(100)) == len(changed_schemas(101)) == 100
