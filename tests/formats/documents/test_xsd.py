import itertools
import re

import pytest
from hypothesis import given
from lxml import etree

from schemary.formats.documents.xml.xsd import XsdSchema
from schemary.formats.errors import InvalidSchema
from tests.formats.documents.xsd_search import search
from tests.support.properties import RANDOMS, examples


def wrap(body, attributes=""):
    return f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {attributes}>{body}</xs:schema>'


def parse(text, references=None):
    return XsdSchema.parse(text, references or {})


ORDER = wrap(
    """
<xs:element name="order" type="Order"/>
<xs:complexType name="Base"><xs:attribute name="id" type="xs:int" use="required"/></xs:complexType>
<xs:complexType name="Order"><xs:complexContent><xs:extension base="Base">
  <xs:sequence>
    <xs:element name="status" type="Status"/><xs:element name="placed" type="xs:date"/>
    <xs:element name="note" nillable="true" minOccurs="0"><xs:simpleType><xs:restriction base="xs:string">
      <xs:maxLength value="20"/></xs:restriction></xs:simpleType></xs:element>
    <xs:element name="part" type="Order" minOccurs="0" maxOccurs="3"/>
  </xs:sequence>
  <xs:attribute name="shop" type="xs:string"/>
</xs:extension></xs:complexContent></xs:complexType>
<xs:simpleType name="Status"><xs:restriction base="xs:string">
  <xs:enumeration value="OPEN"/><xs:enumeration value="PAID"/></xs:restriction></xs:simpleType>
""",
    'targetNamespace="urn:shop" xmlns="urn:shop" elementFormDefault="qualified"',
)
OPEN = '<xs:element name="a"><xs:complexType>{}<xs:anyAttribute processContents="lax"/></xs:complexType></xs:element>'
STATUS, PLACED = '<xs:element name="status" type="Status"/>', '<xs:element name="placed" type="xs:date"/>'


@pytest.mark.parametrize(
    ("old", "new", "backward", "forward"),
    [
        (PLACED, PLACED + '<xs:element name="tag" minOccurs="0"/>', [], ["ELEMENT_ADDED"]),
        (PLACED, PLACED + '<xs:element name="tag"/>', ["REQUIRED_ELEMENT_ADDED"], ["ELEMENT_ADDED"]),
        (PLACED, "", ["ELEMENT_REMOVED"], ["REQUIRED_ELEMENT_REMOVED"]),
        (STATUS + PLACED, PLACED + STATUS, ["CONTENT_MODEL_NARROWED"], ["CONTENT_MODEL_WIDENED"]),
        ('maxOccurs="3"', 'maxOccurs="unbounded"', [], ["OCCURRENCES_WIDENED"]),
        ('maxOccurs="3"', 'maxOccurs="2"', ["OCCURRENCES_NARROWED"], []),
        ("xs:int", "xs:long", [], ["VALUES_WIDENED"]),
        ("xs:int", "xs:unsignedInt", ["VALUES_NARROWED"], ["VALUES_WIDENED"]),
        ("xs:date", "xs:string", [], ["VALUES_WIDENED"]),
        ('value="20"', 'value="10"', ["VALUES_NARROWED"], []),
        ('<xs:enumeration value="PAID"/>', "", ["VALUES_NARROWED"], []),
        (' nillable="true"', "", ["NILLABLE_REMOVED"], []),
        ('name="shop"', 'name="shop" use="required"', ["REQUIRED_ATTRIBUTE_ADDED"], []),
        ('name="shop"', 'name="shop" fixed="x"', ["VALUES_NARROWED"], []),
        ('name="shop"', 'name="store"', ["ATTRIBUTE_REMOVED"], ["ATTRIBUTE_ADDED"]),
        ('name="order"', 'name="sale"', ["ROOT_ELEMENT_REMOVED"], ["ROOT_ELEMENT_ADDED"]),
        ('"Status"', '"State"', [], []),
    ],
)
def test_each_refusal_comes_with_a_document_that_breaks(old, new, backward, forward):
    changed = ORDER.replace(old, new)
    for direction, kinds, reader, writer in (
        ("backward", backward, changed, ORDER),
        ("forward", forward, ORDER, changed),
    ):
        findings = parse(changed).compare(parse(ORDER), direction, explain=True).findings
        assert [each.kind for each in findings] == kinds
        for finding in findings:
            document = etree.fromstring(finding.example.json)
            assert etree.XMLSchema(etree.fromstring(writer)).validate(document)
            assert not etree.XMLSchema(etree.fromstring(reader)).validate(document)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ('<xs:element name="a" type="xs:int" default="1"/>', '<xs:element name="a" type="xs:int"/>', "DEFAULT_REMOVED"),
        ('<xs:element name="a" type="xs:int" fixed="1"/>', '<xs:element name="a" type="xs:int"/>', "DEFAULT_REMOVED"),
        (OPEN.format(""), OPEN.format('<xs:attribute name="n" type="xs:int"/>'), "VALUES_NARROWED"),
    ],
)
def test_what_a_default_or_a_wildcard_let_through_must_stay_valid(old, new, kind):
    (finding,) = parse(wrap(new)).compare(parse(wrap(old)), "backward", explain=True).findings
    assert (finding.kind, finding.example.outcome) == (kind, "fails")
    assert not parse(wrap(new.replace("xs:int", "xs:string"))).compare(parse(wrap(old)), "backward").findings


def test_a_new_uniqueness_rule_breaks_existing_documents():
    rule = '<xs:unique name="ids"><xs:selector xpath="*"/><xs:field xpath="@id"/></xs:unique>'
    candidate = parse(ORDER.replace('type="Order"/>', f'type="Order">{rule}</xs:element>'))
    assert [each.kind for each in candidate.compare(parse(ORDER), "backward").findings] == ["IDENTITY_CONSTRAINT_ADDED"]
    assert not candidate.compare(parse(ORDER), "forward").findings


BOUNDS = {"": "", 'minOccurs="0"': "?", 'maxOccurs="2"': "{1,2}", 'minOccurs="0" maxOccurs="unbounded"': "*"}
ALL = (
    '<xs:all><xs:element name="a"/><xs:element name="b"/><xs:element name="c" minOccurs="0"/></xs:all>',
    "ab|ba|abc|acb|bac|bca|cab|cba",
)


def random_content(rng, names):
    """A content model, and a regular expression for the same lists of children."""
    bounds = rng.choice(["", *BOUNDS])
    if len(names) == 1:
        return f'<xs:element name="{names}" {bounds}/>', names + BOUNDS[bounds]
    cut, kind = rng.randrange(1, len(names)), rng.choice(["sequence", "choice"])
    models, patterns = zip(random_content(rng, names[:cut]), random_content(rng, names[cut:]), strict=True)
    pattern = ("|" if kind == "choice" else "").join(patterns)
    return f"<xs:{kind} {bounds}>{''.join(models)}</xs:{kind}>", f"(?:{pattern}){BOUNDS[bounds]}"


def words(longest):
    return ("".join(word) for length in range(longest + 1) for word in itertools.product("abc", repeat=length))


@examples(2)
@given(RANDOMS)
def test_content_models_are_judged_as_their_regular_expressions_would(rng):
    """libxml2 cannot be the judge: where a group has a counted repeat, it accepts documents that it should not."""
    schemas = []
    for model, pattern in [ALL, *(random_content(rng, rng.choice(["abc", "abc", "ab", "bac"])) for _ in range(28))]:
        text = wrap(f'<xs:element name="r"><xs:complexType>{model}</xs:complexType></xs:element>')
        matches = re.compile(pattern).fullmatch
        schemas.append((parse(text), matches, set(filter(matches, words(4)))))
    for (reader, reads, taken), (writer, writes, written) in itertools.permutations(schemas, 2):
        findings = reader.compare(writer, "backward", explain=written <= taken).findings
        if not written <= taken:
            assert findings, (reader.text, writer.text)
        elif findings and not any(each.example for each in findings):
            assert any(writes(word) and not reads(word) for word in words(11)), (reader.text, writer.text)


def test_includes_and_imports_come_from_references():
    text = wrap(
        '<xs:include schemaLocation="id.xsd"/><xs:import namespace="urn:money" schemaLocation="../money.xsd"/>'
        '<xs:import namespace="http://www.w3.org/XML/1998/namespace"/>'
        '<xs:element name="price"><xs:complexType><xs:attribute name="id" type="Id"/><xs:attribute ref="xml:lang"/>'
        '<xs:attribute name="amount" type="m:Amount"/></xs:complexType></xs:element>',
        'targetNamespace="urn:shop" xmlns="urn:shop" xmlns:m="urn:money"',
    )

    def version(amount):
        simple = '<xs:simpleType name="{}"><xs:restriction base="xs:{}"/></xs:simpleType>'
        money = wrap(simple.format("Amount", amount), 'targetNamespace="urn:money"')
        return parse(text, {"id.xsd": parse(wrap(simple.format("Id", "token"))), "../money.xsd": parse(money)})

    assert XsdSchema.imports(text) == ["id.xsd", "../money.xsd"]
    finding = version("int").compare(version("decimal"), "backward", explain=True).findings[0]
    assert finding.path == "/price/@amount"
    assert finding.example


def test_a_redefinition_builds_on_the_type_that_it_replaces():
    sequence = '<xs:sequence><xs:element name="{}"/></xs:sequence>'
    base = parse(
        wrap(f'<xs:element name="r" type="T"/><xs:complexType name="T">{sequence.format("a")}</xs:complexType>')
    )
    extension = f'<xs:complexContent><xs:extension base="T">{sequence.format("b")}</xs:extension></xs:complexContent>'
    text = wrap(f'<xs:redefine schemaLocation="t"><xs:complexType name="T">{extension}</xs:complexType></xs:redefine>')
    (finding,) = parse(text, {"t": base}).compare(base, "backward", explain=True).findings
    assert (finding.path, finding.example.json) == ("/r/b", "<r><a/></r>")


def test_leaving_a_substitution_group_breaks_the_elements_that_use_its_head():
    text = wrap(
        '<xs:element name="pet" type="xs:string" abstract="true"/><xs:element name="cat" substitutionGroup="pet"/>'
        '<xs:element name="dog" type="xs:string" substitutionGroup="pet"/>'
        '<xs:element name="home"><xs:complexType><xs:sequence><xs:element ref="pet"/></xs:sequence></xs:complexType>'
        "</xs:element>"
    )
    candidate = parse(text.replace('string" substitutionGroup="pet"', 'string"'))
    findings = candidate.compare(parse(text), "backward", explain=True).findings
    assert {each.path for each in findings} == {"/home/cat", "/home/dog"}
    assert all("<dog>" in each.example.json for each in findings)


def test_an_error_gives_its_line():
    with pytest.raises(InvalidSchema, match=r"line 4, .*Nowhere"):
        parse('<?xml version="1.0"?>\n<!-- a\nb -->' + wrap('\n<xs:element name="a" type="Nowhere"/>'))


def test_the_structure_lists_inherited_members():
    rows = {row.path: (row.type, row.required) for row in parse(ORDER).fields()}
    assert rows["Order.@id"] == ("int", True)
    assert rows["Order.part"] == ("Order[]", False)
    assert rows["Status"] == ("string (OPEN | PAID)", None)


def test_no_random_edit_passes_that_breaks_a_document():
    counts, faults = search(seed=1, edits=300)
    assert [each for each in faults if each[0] in ("false pass", "false example", "unproved")] == []
    assert min(counts["passed"], counts["break found"]) > 50


def simple(base, facets=""):
    rule = f'<xs:restriction base="xs:{base}">{facets}</xs:restriction>'
    return f'<xs:element name="v"><xs:simpleType>{rule}</xs:simpleType></xs:element>'


ONE, SHORT = '<xs:enumeration value="1"/>', '<xs:maxLength value="2"/>'
SHAPES = (
    '<xs:element name="shape" type="Shape"/><xs:complexType name="Shape"/><xs:complexType name="Ring">'
    '<xs:complexContent><xs:extension base="Shape"/></xs:complexContent></xs:complexType>'
)
BOX = (
    '<xs:element name="box"><xs:complexType><xs:sequence><xs:any processContents="{}"/></xs:sequence>'
    "</xs:complexType></xs:element>"
)


@pytest.mark.parametrize(
    ("wide", "narrow", "kind"),
    [
        (SHAPES, SHAPES.replace('name="Shape"', 'name="Shape" abstract="true"'), "ABSTRACT_ADDED"),
        (SHAPES, SHAPES.replace('name="Ring"', 'name="Ring" abstract="true"'), "ABSTRACT_ADDED"),
        (SHAPES, SHAPES.replace('name="shape"', 'name="shape" block="#all"'), "DERIVED_TYPE_BLOCKED"),
        (BOX.format("skip"), BOX.format("lax"), "WILDCARD_NARROWED"),
        (simple("decimal", ONE), simple("int", ONE), "VALUES_NARROWED"),
        (simple("token", ONE), simple("string", ONE), "VALUES_NARROWED"),
        (simple("string", f'<xs:whiteSpace value="collapse"/>{SHORT}'), simple("string", SHORT), "VALUES_NARROWED"),
    ],
)
def test_a_narrowing_is_proved_and_its_reverse_passes(wide, narrow, kind):
    wide, narrow = parse(wrap(wide)), parse(wrap(narrow))
    (finding,) = narrow.compare(wide, "backward", explain=True).findings
    assert (finding.kind, finding.example.outcome) == (kind, "fails")
    assert not wide.compare(narrow, "backward").findings


def test_an_element_that_becomes_simple_loses_its_derived_types():
    candidate = parse(wrap(SHAPES.replace('type="Shape"', 'type="xs:string"')))
    (finding,) = candidate.compare(parse(wrap(SHAPES)), "backward", explain=True).findings
    assert 'xsi:type="Ring"' in finding.example.json


def test_a_new_attribute_with_a_default_can_break_a_key():
    text = wrap(
        '<xs:element name="r"><xs:complexType><xs:sequence><xs:element name="a" type="A" maxOccurs="2"/></xs:sequence>'
        '</xs:complexType><xs:unique name="u"><xs:selector xpath="a"/><xs:field xpath="@n"/></xs:unique></xs:element>'
        '<xs:complexType name="A">{}</xs:complexType>'
    )
    candidate = parse(text.format('<xs:attribute name="n" type="xs:int" default="1"/>'))
    (finding,) = candidate.compare(parse(text.format("")), "backward", explain=True).findings
    assert finding.example.json == "<r><a/><a/></r>"


def test_a_changed_default_is_shown_by_a_document_that_relies_on_it():
    first, second = (parse(wrap(f'<xs:element name="a" type="xs:int" default="{n}"/>')) for n in (1, 2))
    (finding,) = second.compare(first, "backward", explain=True).findings
    assert (finding.kind, finding.example.json, finding.example.outcome) == ("DEFAULT_CHANGED", "<a/>", "changes")


def test_an_edit_to_a_shared_type_is_one_finding_in_the_file_that_has_it():
    text = wrap('<xs:include schemaLocation="id.xsd"/><xs:element name="a" type="Id"/><xs:element name="b" type="Id"/>')
    shared = '\n  <xs:simpleType\n name="Id"><xs:restriction base="xs:{}"/></xs:simpleType>'
    wide, narrow = (parse(text, {"id.xsd": parse(wrap(shared.format(base)))}) for base in ("long", "int"))
    (finding,) = narrow.compare(wide, "backward").findings
    assert (finding.position.file, finding.position.line, finding.position.column) == ("id.xsd", 2, 3)


@pytest.mark.parametrize(
    ("base", "facet", "loose", "tight"),
    [
        ("int", "minExclusive", "9", "100"),
        ("string", "maxLength", "10", "2"),
        ("date", "maxInclusive", "2030-01-01", "2020-01-01"),
    ],
)
def test_a_facet_that_is_given_twice_applies_twice(base, facet, loose, tight):
    def schema(*values):
        facets = "".join(f'<xs:{facet} value="{value}"/>' for value in values)
        rule = f'<xs:simpleType><xs:restriction base="xs:{base}">{facets}</xs:restriction></xs:simpleType>'
        return parse(wrap(f'<xs:element name="a">{rule}</xs:element>'))

    for values in ((tight, loose), (loose, tight)):
        assert [each.kind for each in schema(*values).compare(schema(loose), "backward").findings] == [
            "VALUES_NARROWED"
        ]
