import graphql
import pytest

from schemary.formats.documents.graphql.schema import GraphQlSchema
from schemary.formats.errors import InvalidSchema

SHOP = """
type Query { order(id: ID!, expand: Boolean = false): Order, search(filter: Filter): [Result!] }
"A purchase."
type Order implements Node { id: ID!, total: Float, status: Status, items: [Item!]! }
type Item { sku: String! }
interface Node { id: ID! }
union Result = Order | Item
enum Status { OPEN PAID }
input Filter { status: Status, limit: Int! }
"""


def parse(text, references=None):
    return GraphQlSchema.parse(text, references or {})


def compare(old, new, direction):
    return parse(SHOP.replace(old, new)).compare(parse(SHOP), direction, explain=True)


@pytest.mark.parametrize(
    ("old", "new", "backward", "forward"),
    [
        ("total: Float,", "", ["FIELD_REMOVED"], []),
        ("total: Float,", "total: Float, note: String,", [], ["FIELD_ADDED"]),
        ("total: Float", "total: Float!", [], ["FIELD_TYPE_CHANGED"]),
        ("[Item!]!", "[Item]!", ["FIELD_TYPE_CHANGED"], []),
        ("total: Float", "total: String", ["FIELD_TYPE_CHANGED"], ["FIELD_TYPE_CHANGED"]),
        ("order(id: ID!", "order(shop: ID!, id: ID!", ["REQUIRED_ARGUMENT_ADDED"], ["ARGUMENT_ADDED"]),
        ("order(id: ID!", "order(id: ID", [], ["REQUIRED_ARGUMENT_REMOVED"]),
        (", expand: Boolean = false", "", ["ARGUMENT_REMOVED"], []),
        ("limit: Int!", "limit: Int! = 10", [], ["REQUIRED_INPUT_FIELD_REMOVED"]),
        ("limit: Int!", "limit: String!", ["INPUT_FIELD_TYPE_CHANGED"], ["INPUT_FIELD_TYPE_CHANGED"]),
        ("OPEN PAID", "OPEN", ["ENUM_VALUE_REMOVED"], []),
        ("Order | Item", "Order", ["UNION_MEMBER_REMOVED"], []),
        (" implements Node", "", ["INTERFACE_REMOVED"], []),
        ("enum Status { OPEN PAID }", "scalar Status", ["TYPE_KIND_CHANGED"], ["TYPE_KIND_CHANGED"]),
        ("sku: String! }", "name: ID } extend type Item { sku: String! }", [], ["FIELD_ADDED"]),
        ("A purchase.", "A sale.", [], []),
    ],
)
def test_changes_are_judged_in_each_direction(old, new, backward, forward):
    assert [each.kind for each in compare(old, new, "backward").findings] == backward
    assert [each.kind for each in compare(old, new, "forward").findings] == forward
    breaking = graphql.find_breaking_changes(graphql.build_schema(SHOP), graphql.build_schema(SHOP.replace(old, new)))
    assert bool(breaking) == bool(backward)


@pytest.mark.parametrize(
    ("old", "new"),
    [("sku: String!", "code: ID"), (", expand: Boolean = false", ""), ("order(id", "order(shop: ID!, id")],
)
def test_the_example_is_a_query_that_only_the_earlier_version_takes(old, new):
    (finding,) = compare(old, new, "backward").findings
    query = graphql.parse(finding.example.json)
    assert not graphql.validate(graphql.build_schema(SHOP), query)
    assert graphql.validate(graphql.build_schema(SHOP.replace(old, new)), query)


def test_a_new_enum_value_passes_with_a_warning():
    result = compare("OPEN PAID", "OPEN PAID LOST", "backward")
    assert (result.findings, [each.path for each in result.warnings]) == ([], ["Status.LOST"])


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("type Query {\n  a: Missing\n}", "line 2, column 6: Unknown type 'Missing'"),
        ("type Query {", "line 1, column 13: Expected Name"),
        ("interface I { a: Int } type Query implements I { b: Int }", "I.a expected"),
        ("input In { a: Int } type Query { a: In }", "Output Type|output type"),
        ("{ order { id } }", "not part of a schema"),
        ("type Query { a: " + "[" * 5000 + "Int" + "]" * 5000 + " }", "nested more than"),
    ],
)
def test_errors_name_their_cause(text, error):
    with pytest.raises(InvalidSchema, match=error):
        parse(text)


def test_a_federated_service_is_valid():
    schema = parse('extend type User @key(fields: "id") { id: ID! @external, karma: Int }')
    assert [row.path for row in schema.fields()] == ["User", "User.id", "User.karma"]


def test_references_supply_types():
    text = '#import "money.graphql"\ntype Query { price: Money }'
    schema = parse(text, {"money.graphql": parse("scalar Money")})
    assert GraphQlSchema.imports(text) == ["money.graphql"]
    assert "Money" in graphql.build_schema(schema.render("resolved")).type_map


def test_layout_and_order_do_not_change_the_canonical_text():
    assert (
        parse("scalar A\ntype Query{a:A}").normalized() == parse("type Query {\r\n a: A } # A\nscalar A").normalized()
    )


@pytest.mark.parametrize(
    ("old", "new", "kind", "place"),
    [(" repeatable", "", "REPEATABLE_REMOVED", (1, 12)), ("= 1", "= 2", "DEFAULT_CHANGED", (2, 20))],
)
def test_a_finding_has_its_line_and_column(old, new, kind, place):
    text = "directive @tag repeatable on FIELD\ntype Query { total(page: Int = 1): Int }"
    candidate, earlier = (GraphQlSchema.parse(each, {}) for each in (text.replace(old, new), text))
    (finding,) = candidate.compare(earlier, "backward").findings
    assert (finding.kind, (finding.position.line, finding.position.column)) == (kind, place)
