import json

import pytest
import yaml

from schemary.formats.documents.openapi.schema import OpenApiSchema
from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source

SHOP = """\
openapi: 3.0.3
info: {title: Shop, version: 1.0}
paths:
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    put:
      operationId: save
      parameters:
        - {name: limit, in: query, schema: {type: integer, maximum: 100}}
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/Draft'}}}
      responses:
        200:
          description: Saved
          content: {application/json: {schema: {$ref: '#/components/schemas/Order'}}}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Draft: {type: object, required: [sku], properties: {sku: {type: string}, count: {type: number}}}
    Order:
      type: object
      required: [total]
      properties:
        total: {type: integer}
        state: {type: string, enum: [yes, no]}
        parent: {$ref: '#/components/schemas/Order'}
"""
SWAGGER = """\
swagger: 2.0
info: {title: Shop, version: '1'}
paths:
  /orders/{key}:
    put:
      parameters:
        - {name: key, in: path, required: true, type: string}
        - {name: limit, in: query, type: integer, maximum: 100}
        - {name: draft, in: body, schema: {type: object, required: [sku], properties: {sku: {type: string}}}}
      responses:
        200: {description: Saved, schema: {type: object, properties: {total: {type: integer}}}}
"""


def parse(text):
    return OpenApiSchema.parse(text, {})


def findings(old, new, direction):
    assert old in SHOP
    return parse(SHOP.replace(old, new)).compare(parse(SHOP), direction, explain=True).findings


@pytest.mark.parametrize(
    ("old", "new", "backward", "forward"),
    [
        ("    put:", "    post:", True, True),
        ("    put:", "    get: {responses: {204: {description: None}}}\n    put:", False, True),
        ("in: query,", "in: query, required: true,", True, False),
        (
            "        - {name: limit",
            "        - {name: page, in: query, schema: {}}\n        - {name: limit",
            False,
            False,
        ),
        ("name: limit", "name: size", True, False),
        ("maximum: 100", "maximum: 50", True, False),
        ("maximum: 100", "maximum: 100, exclusiveMaximum: true", True, False),
        ("type: integer, maximum: 100", "type: string", False, True),
        ("      requestBody:", "      requestBody:\n        required: true", True, False),
        ("required: [sku]", "required: [sku, count]", True, False),
        ("count: {type: number}", "count: {type: integer}", True, False),
        ("count: {type: number}", "count: {type: number}, gift: {type: boolean}", False, False),
        ("[sku], properties: {", "[sku, id], properties: {id: {type: string, readOnly: true}, ", False, False),
        ("required: [sku]", "required: [sku], additionalProperties: false", True, False),
        ("total: {type: integer}", "total: {type: number}", True, False),
        ("total: {type: integer}", "total: {type: integer, nullable: true}", True, False),
        ("total: {type: integer}", "total: {type: integer}\n        tax: {type: integer}", False, False),
        ("      required: [total]\n", "", True, False),
        ("[yes, no]", "[yes]", False, True),
        ("        200:", "        201:", True, True),
        ("application/json", "application/xml", True, True),
        ("operationId: save", "security: [{key: []}]", True, False),
        ("operationId: save", "security: [{key: []}, {}]", False, False),
        ("Order", "Purchase", False, False),
        ("description: Saved", "description: Stored", False, False),
    ],
)
def test_requests_and_responses_are_judged_in_opposite_directions(old, new, backward, forward):
    for direction, breaks in (("backward", backward), ("forward", forward)):
        found = findings(old, new, direction)
        assert bool(found) == breaks, found
        assert all(each.direction == direction and each.hint and (each.example or each.no_example) for each in found)


def test_a_finding_in_a_schema_names_the_operation_and_shows_a_value():
    (finding,) = findings("total: {type: integer}", "total: {type: string}", "backward")
    assert finding.path.startswith("/components/schemas/Order/properties/total")
    assert finding.message.startswith("In the 200 response of PUT /orders/{id}, ")
    assert isinstance(finding.example.json["total"], str)
    assert finding.example.writer == "candidate"


def test_dropping_an_optional_response_property_passes_with_a_warning():
    candidate = parse(SHOP.replace("        state: {type: string, enum: [yes, no]}\n", ""))
    result = candidate.compare(parse(SHOP), "backward", explain=True)
    assert result.findings == []
    assert [each.path for each in result.warnings] == ["/components/schemas/Order/properties/state"]
    assert "`state` was removed, so clients" in result.warnings[0].message


@pytest.mark.parametrize("version", ["3.1.0", "3.2.0"])
def test_a_webhooks_body_is_read_by_the_client(version):
    def hook(types):
        body = {"content": {"application/json": {"schema": {"type": types}}}}
        document = {"openapi": version, "info": {"title": "Shop", "version": "1"}}
        return parse(json.dumps({**document, "webhooks": {"paid": {"post": {"requestBody": body}}}}))

    assert hook(["string", "null"]).compare(hook("string"), "backward").findings
    assert not hook("string").compare(hook(["string", "null"]), "backward").findings


def test_a_schema_that_a_property_depends_on_is_compared():
    def version(needed):
        schemas = {"Card": {"required": needed}}
        body = {"content": {"a/b": {"schema": {"dependencies": {"card": {"$ref": "#/components/schemas/Card"}}}}}}
        paths = {"/": {"put": {"requestBody": body, "responses": {}}}}
        return parse(json.dumps(yaml.safe_load(SHOP) | {"paths": paths, "components": {"schemas": schemas}}))

    (finding,) = version(["cvc", "name"]).compare(version(["cvc"]), "backward").findings
    assert finding.path == "/components/schemas/Card/required/name"


def test_a_move_from_swagger_is_compared_like_any_change():
    assert parse(SHOP).compare(parse(SWAGGER), "backward").findings == []
    assert parse(SHOP.replace("maximum: 100", "maximum: 9")).compare(parse(SWAGGER), "backward").findings


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("operationId", "operationID", "line 7, column 7: unknown key 'operationID'"),
        ("schemas/Draft'", "schemas/Gone'", "line 11, .*points to nothing"),
        ("in: query", "in: body", "must be one of query, header"),
        ("type: number", "type: float", "unknown type 'float'"),
        ("/orders/{id}", "/orders/{key}", "no path parameter of that name"),
        ("title: Shop, ", "", "line 2, .*'title' is required"),
        ("operationId: save", "security: [{oauth: []}]", "no security scheme is named 'oauth'"),
        ("3.0.3", "4.0.0", "unknown version"),
        ("Draft: {type: object,", "Draft: {$ref: '#/components/schemas/Draft',", "loops"),
    ],
)
def test_full_validation_locates_what_syntax_alone_lets_through(old, new, error):
    text = SHOP.replace(old, new)
    assert OpenApiSchema.parse(text, {}, validate=False).fields()
    with pytest.raises(InvalidSchema, match=error):
        parse(text)


def test_yaml_and_json_have_one_canonical_text():
    canonical = parse(SHOP).normalized()
    assert json.loads(canonical)["components"]["schemas"]["Order"]["properties"]["state"]["enum"] == ["yes", "no"]
    assert parse(json.dumps(json.loads(canonical), indent="\t")).normalized() == canonical
    assert parse("\ufeff" + SHOP.replace("\n", "\r\n")).normalized() == canonical


@pytest.mark.parametrize("name", ["parts.yaml", "parts.yaml#/Order"])
def test_references_are_copied_in_among_the_components(name):
    def version(kind):
        money = Source("JSON", json.dumps({"type": kind}))
        parts = "Order: {properties: {price: {$ref: money.json}, next: {$ref: '#/Order'}}}"
        text = SHOP.replace("#/components/schemas/Draft", "parts.yaml#/Order")
        assert (OpenApiSchema.imports(text), OpenApiSchema.imports(parts)) == (["parts.yaml"], ["money.json"])
        return Source("OPENAPI", text, {name: Source("OPENAPI", parts, {"money.json": money})}).validate()

    resolved = version("number").render("resolved")
    assert yaml.safe_load(resolved)["components"]["schemas"]["Order2"]["properties"] == {
        "price": {"$ref": "#/components/schemas/money"},
        "next": {"$ref": "#/components/schemas/Order2"},
    }
    assert version("integer").compare(parse(resolved), "backward").findings


def test_the_structure_lists_operations_then_schemas():
    rows = {row.path: row.type for row in parse(SHOP).fields()}
    assert rows["PUT /orders/{id}.query:limit"] == "integer"
    assert rows["PUT /orders/{id}.200"] == "Order"
    assert rows["Order.state"] == "enum(yes, no)"


def api(operation=None, **rest):
    operation = {"responses": {"200": {"description": "Done"}}, **(operation or {})}
    version = {} if "swagger" in rest else {"openapi": "3.0.3"}
    paths = {"/a": {"post": operation}, "/b": {"post": operation}}
    return parse(json.dumps({**version, "info": {"title": "Shop", "version": "1"}, "paths": paths, **rest}))


def kinds(candidate, earlier):
    return [each.kind for each in candidate.compare(earlier, "backward", explain=True).findings]


def body(schema, media_type="application/json", **rest):
    return {"requestBody": {"content": {media_type: {"schema": schema, **rest}}}}


def query(schema, **rest):
    return {"parameters": [{"name": "q", "in": "query", "schema": schema, **rest}]}


def callback(types):
    return {"callbacks": {"done": {"{$request.body#/url}": {"post": {**body(types), "responses": {}}}}}}


def link(target, **rest):
    return {"responses": {"200": {"description": "Done", "links": {"next": {"operationId": target, **rest}}}}}


NUMBERS = {"type": "array", "items": {"type": "integer"}}


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (query(NUMBERS), query(NUMBERS, explode=False), "PARAMETER_STYLE_CHANGED"),
        (query(NUMBERS), query(NUMBERS, style="form", explode=True), None),
        (query({"type": "integer"}), query(NUMBERS), None),
        (query({"type": "boolean"}), query({"type": "string", "enum": ["true", "false", "all"]}), None),
        (query({"type": "integer", "default": 1}), query({"type": "integer", "default": 2}), "DEFAULT_CHANGED"),
        (callback({"type": "integer"}), callback({"type": "number"}), "TYPE_NARROWED"),
        (callback({"type": "number"}), callback({"type": "integer"}), None),
        (callback({}), {}, "CALLBACK_REMOVED"),
        (link("get"), link("put"), "LINK_CHANGED"),
        (link("get"), link("get", description="The next one"), None),
        (body({}, "text/xml"), body({"xml": {"name": "b"}}, "text/xml"), "XML_NAME_CHANGED"),
        (body({}, "a/b"), body({}, "a/b", encoding={"ids": {"explode": False}}), "FORM_ENCODING_CHANGED"),
    ],
)
def test_what_reaches_the_wire_is_compared(old, new, kind):
    assert set(kinds(api(new), api(old))) == ({kind} if kind else set())


def test_an_address_may_be_added_but_not_lost():
    old = api(swagger="2.0", host="shop.example", basePath="/v1", schemes=["https"])
    assert kinds(api(swagger="2.0", host="shop.example", basePath="/v2", schemes=["https"]), old) == ["SERVER_REMOVED"]
    both = api(
        servers=[{"url": "https://shop.example/{v}", "variables": {"v": {"default": "v2", "enum": ["v1", "v2"]}}}]
    )
    assert kinds(both, old) == both.compare(old, "forward").findings == []


def test_a_discriminators_values_must_keep_their_schemas():
    def version(*tags):
        mapping = dict.fromkeys(tags, "#/components/schemas/Cat")
        union = {"oneOf": [{"$ref": mapping[tags[0]]}], "discriminator": {"propertyName": "kind", "mapping": mapping}}
        return api(body(union), components={"schemas": {"Cat": {"type": "object"}}})

    assert kinds(version("kitten"), version("cat"))
    assert not kinds(version("cat", "kitten"), version("cat"))


def test_an_edit_that_many_operations_reach_is_one_finding_in_its_own_file():
    def version(kind):
        text = SHOP.replace("sku: {type: string}", "sku: {$ref: sku.json}")
        text = text.replace(
            "    put:",
            "    post: {requestBody: {content: {a/b: {schema: {items: {$ref: sku.json}}}}}, responses: {}}\n    put:",
        )
        return Source("OPENAPI", text, {"sku.json": Source("JSON", json.dumps({"type": kind}))}).validate()

    (finding,) = version("integer").compare(version("number"), "backward").findings
    assert finding.position.file == "sku.json"
