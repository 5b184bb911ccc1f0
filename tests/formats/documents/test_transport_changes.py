"""Changes to how an API is reached and how its values are told apart, as against changes to the values."""

import pytest

from schemary.formats.source import Source

PETS = """\
openapi: 3.0.3
info: {title: Pets, version: '1'}
security: [{login: [write]}]
paths:
  /pets:
    post:
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Pet'}}}}
      responses: {'204': {description: Saved}}
components:
  securitySchemes:
    login:
      type: oauth2
      flows:
        authorizationCode:
          {authorizationUrl: 'https://id.test/ask', tokenUrl: 'https://id.test/token', scopes: {write: W}}
  schemas:
    Pet:
      type: object
      required: [kind]
      properties: {kind: {type: string}}
      discriminator: {propertyName: kind, mapping: {cat: '#/components/schemas/Cat'}}
    Cat: {allOf: [{$ref: '#/components/schemas/Pet'}, {properties: {lives: {type: number}}}]}
    Dog: {allOf: [{$ref: '#/components/schemas/Pet'}, {properties: {bark: {type: string}}}]}
"""
ORDERS = """\
asyncapi: 3.0.0
info: {title: Orders, version: '1'}
channels:
  asks:
    address: 'orders.{region}'
    parameters: {region: {enum: [eu, us], description: Where}}
    messages:
      ask: {payload: {type: string}, correlationId: {location: '$message.header#/id', description: Which}}
  answers:
    address: answers
    messages: {answer: {payload: {type: number}}}
operations:
  take:
    action: receive
    channel: {$ref: '#/channels/asks'}
    reply: {channel: {$ref: '#/channels/answers'}, address: {location: '$message.header#/replyTo'}}
"""
TIMES = 'type Query { at: Time } scalar Time @specifiedBy(url: "https://specs.test/rfc3339")'
DOG = "    Dog: {allOf: [{$ref: '#/components/schemas/Pet'}, {properties: {bark: {type: string}}}]}\n"


def kinds(format, text, old, new, direction):
    assert old in text
    candidate, earlier = Source(format, text.replace(old, new), {}), Source(format, text, {})
    return [each.kind for each in candidate.parse().compare(earlier.parse(), direction, explain=True).findings]


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("lives: {type: number}", "lives: {type: integer}", [True, False]),
        ("{cat: ", "{kitten: ", [True, True]),
        ("Dog:", "Hound:", [True, True]),
        ("Cat", "Feline", [False, False]),
        (DOG, "", [True, False]),
        (DOG, DOG + DOG.replace("Dog", "Fox"), [False, True]),
    ],
)
def test_a_discriminator_on_a_parent_reaches_the_schemas_that_extend_it(old, new, breaks):
    assert [bool(kinds("OPENAPI", PETS, old, new, direction)) for direction in ("backward", "forward")] == breaks


@pytest.mark.parametrize(
    ("format", "text", "old", "new", "expected"),
    [
        ("OPENAPI", PETS, "id.test/token", "id.test/v2/token", ["OAUTH_ENDPOINT_REMOVED"]),
        ("OPENAPI", PETS, "id.test/ask", "other.test/ask", ["OAUTH_ENDPOINT_REMOVED"]),
        ("OPENAPI", PETS, "scopes:", "refreshUrl: 'https://id.test/again', scopes:", []),
        ("OPENAPI", PETS, "login", "sign_in", []),
        ("ASYNCAPI", ORDERS, "#/replyTo", "#/answerTo", ["REPLY_ADDRESS_CHANGED"]),
        ("ASYNCAPI", ORDERS, "    reply:", "    x-reply:", ["REPLY_ADDRESS_CHANGED", "OPERATION_REMOVED"]),
        ("ASYNCAPI", ORDERS, "type: number", "type: integer", ["TYPE_NARROWED"]),
        ("ASYNCAPI", ORDERS, "header#/id", "payload#/id", ["CORRELATION_ID_CHANGED"]),
        ("ASYNCAPI", ORDERS, "Which", "Which one", []),
        ("ASYNCAPI", ORDERS, "[eu, us]", "[eu]", ["CHANNEL_PARAMETER_CHANGED"]),
        ("ASYNCAPI", ORDERS, "Where", "Where, location: '$message.payload#/at'", ["CHANNEL_PARAMETER_CHANGED"]),
        ("ASYNCAPI", ORDERS, "[eu, us]", "[us, eu, asia]", []),
        ("ASYNCAPI", ORDERS, "region", "area", []),
        ("GRAPHQL", TIMES, "rfc3339", "unix", ["SCALAR_SPECIFICATION_CHANGED"]),
        ("GRAPHQL", TIMES, "scalar", '"When." scalar', []),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_addresses_and_meanings_that_clients_rely_on(format, text, old, new, expected):
    assert kinds(format, text, old, new, "backward") == expected
