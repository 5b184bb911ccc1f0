"""Producing a record: JSON through a schema, or raw bytes where no schema is bound."""

from base64 import b64decode
from contextlib import suppress
from typing import Any, NamedTuple

from starlette.responses import Response

from schemary.api.topics import check_topic_name
from schemary.client.errors import Denied, NotFound, Refused
from schemary.client.registry import RegistryClient, Version
from schemary.client.topics import TopicsClient
from schemary.console.backends import parsing
from schemary.console.backends.kafka_access import calling_kafka, reading
from schemary.console.backends.remote_audit import audited
from schemary.console.backends.user_keys import UserKeys
from schemary.console.forms.fields import Fields
from schemary.console.rendering.json_layout import laid_out
from schemary.console.rendering.record_views import Viewer, id_prefixes
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidValue
from schemary.kafka.positions import Position
from schemary.model.topics import TOPIC_NAME_STRATEGY, Part, validation_keys_on
from schemary.records.framing import Headers
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.contract import Contract, contract_for_writing
from schemary.records.rules.outcomes import RuleRefusal
from schemary.records.schemas import Schemas
from schemary.registry.errors import Conflict
from schemary.runtime.extras import needs_extra
from schemary.web.errors import BadRequest

pages = Pages()

PARTS: tuple[Part, ...] = ("key", "value")
ENCODINGS = {"schema": "JSON, by a schema", "text": "Text", "base64": "Bytes, in base64", "null": "Null"}
_RAW = ("text", "base64")
_SUGGESTED = 500
_RECENT = 10


class Draft(NamedTuple):
    """One part of the form."""

    part: Part
    encoding: str
    encodings: list[tuple[str, str]]
    bound: str = ""
    """Why raw bytes are refused, if they are."""
    subject: str = ""
    version: str = "latest"
    versions: list[int] = []
    schema: RecordSchema | None = None
    messages: list[str] = []
    message: str | None = None
    sample: str = ""
    problem: str = ""
    mismatch: str = ""
    """What sets the chosen schema apart from the topic's, if its consumers could not read the record."""


class _Json(NamedTuple):
    """A part of the record that its schema is to encode."""

    schema: RecordSchema
    part: Part
    message: str | None
    contract: Contract
    text: str


@pages.get("/c/{connection}/topics/{topic}/produce")
def form(request: PageRequest) -> Response:
    topic = _topic(request)
    subjects = request.registry.subjects() if request.connection.has_registry and not request.scripted else []
    return request.render(
        "messages/produce.html",
        topic=topic,
        drafts=[_draft(request, topic, part) for part in PARTS],
        subjects=sorted(subjects, key=lambda subject: not subject.startswith(topic))[:_SUGGESTED],
    )


@pages.post("/c/{connection}/topics/{topic}/produce")
def produce(request: PageRequest) -> Response:
    topic = _topic(request)
    parts = [_given(request, topic, part) for part in PARTS]
    headers = [(name.strip(), text.encode()) for name, text in request.form.rows("header_name", "header_value")]
    if not all(name.isprintable() and name for name, _ in headers):
        raise BadRequest("Each header needs a name, of printable characters.")
    try:
        key, value = (_encoded(request, given) if isinstance(given, _Json) else given for given in parts)
    except RuleRefusal as refusal:
        raise InvalidValue(
            f"Nothing was produced: {refusal}.{_copy(request, topic, parts, headers, refusal)}"
        ) from None
    key_id, value_id = (given.schema.id if isinstance(given, _Json) else None for given in parts)
    facts = {"partition": request.form.integer("partition"), "key_schema_id": key_id, "value_schema_id": value_id}
    partition, offset = _send(request, topic, key, value, headers, facts)
    there = request.link("topics", topic, *([partition, offset] if request.may("read") else ["produce"]))
    return request.redirect(there, f"Produced to partition {partition} at offset {offset}.")


def _send(
    request: PageRequest, topic: str, key: bytes | None, value: bytes | None, headers: Headers, facts: dict[str, Any]
) -> tuple[int, int]:
    """`facts` are for the audit log, and hold the partition if one was chosen."""
    with needs_extra("kafka"):
        from schemary.kafka.producing import produce_one

    config = request.kafka().config()
    with calling_kafka(), audited(request, "record.produce", f"topic {topic} on {request.connection.name}", facts):
        partition, offset = produce_one(config, topic, key, value, headers, facts.get("partition"))
        facts.update(partition=partition, offset=offset)
    return partition, offset


def _copy(
    request: PageRequest, topic: str, parts: list[_Json | bytes | None], headers: Headers, refusal: RuleRefusal
) -> str:
    """To the rule's dead-letter topic, if it has one. Says what came of it."""
    if not (dead_letters := refusal.copy_goes_to(topic)):
        return ""
    try:
        key, value = (request.isolated(parsing.redacted, *one) if isinstance(one, _Json) else one for one in parts)
        headers = [*headers, *refusal.headers(topic)]
        _send(request, check_topic_name(dead_letters), key, value, headers, {"rule": refusal.rule})
    except SchemaryError as error:
        return f" The record was not copied to {dead_letters}: {error}"
    return f" The record was copied to {dead_letters}."


def _topic(request: PageRequest) -> str:
    request.require("produce")
    request.kafka()
    return check_topic_name(request.params["topic"])


def _draft(request: PageRequest, topic: str, part: Part) -> Draft:
    has_registry = request.connection.has_registry
    subject, bound = _binding(request.registry, topic, part) if has_registry else ("", "")
    usual, barred = "schema" if bound else "text", _RAW if bound else () if has_registry else ("schema",)
    query, allowed = request.query, [pair for pair in ENCODINGS.items() if pair[0] not in barred]
    encoding = query.text(f"{part}_encoding")
    draft = Draft(part, encoding if encoding in dict(allowed) else usual, allowed, bound)
    draft = draft._replace(
        subject=query.text(f"{part}_subject", subject), version=query.text(f"{part}_version", "latest")
    )
    if draft.encoding != "schema" or not draft.subject:
        return draft
    try:
        draft = draft._replace(versions=request.registry.versions(draft.subject)[::-1])
        schema = Schemas(request.registry, parse=False).of_subject(draft.subject, _version(query, part))
        messages = request.isolated(parsing.message_names, schema)
        chosen = query.text(f"{part}_message")
        message = chosen if chosen in messages else _usual_message(request, topic, part, schema, messages)
        mismatch = _mismatch(request.registry, subject, schema, part)
        draft = draft._replace(schema=schema, messages=messages, message=message, mismatch=mismatch)
        contract = contract_for_writing(request.registry, schema, topic, part)
        if schema.rule_set or contract.demands:
            request.isolated(parsing.check_rules, schema, part, message, contract)
        return draft._replace(sample=laid_out(request.isolated(parsing.sample_of, schema, message)))
    except SchemaryError as error:
        return draft._replace(problem=str(error))


def _given(request: PageRequest, topic: str, part: Part) -> _Json | bytes | None:
    form = request.form
    encoding, text = form.text(f"{part}_encoding"), form.exact(part)
    if encoding not in ENCODINGS:
        raise BadRequest(f"The {part}'s encoding is one of {', '.join(ENCODINGS)}.")
    if encoding == "null" or (part == "key" and not text):
        return None
    if encoding == "schema":
        prefix = id_prefixes(request, topic)[part]
        if not prefix.takes_confluent_id:
            raise Conflict(
                f"The topic's {part}s start with a {prefix.name} ID, and the console writes only Confluent's."
            )
        subject = form.required(f"{part}_subject", f"The {part}'s subject")
        schema = Schemas(request.registry, parse=False).of_subject(subject, _version(form, part))
        mismatch = _mismatch(request.registry, _binding(request.registry, topic, part)[0], schema, part)
        if mismatch and not form.flag(f"{part}_anyway"):
            raise Conflict(f"{mismatch} Nothing was produced.")
        contract = contract_for_writing(request.registry, schema, topic, part)
        return _Json(schema, part, form.text(f"{part}_message") or None, contract, text.removeprefix("\ufeff"))
    if request.connection.has_registry and (bound := _binding(request.registry, topic, part)[1]):
        raise Conflict(f"Raw bytes are refused. {bound}")
    try:
        return text.encode() if encoding == "text" else b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise BadRequest(f"The {part} is not valid base64.") from None


def _encoded(request: PageRequest, given: _Json) -> bytes:
    try:
        return UserKeys(request).isolated(parsing.encoded, *given)
    except RuleRefusal:
        raise
    except InvalidValue as error:
        version = f"version {given.schema.version} of {given.schema.subject}"
        raise InvalidValue(f"The {given.part} does not fit {version}: {error}") from None


def _mismatch(registry: RegistryClient, topic_subject: str, schema: RecordSchema, part: Part) -> str:
    if not topic_subject or topic_subject == schema.subject:
        return ""
    with suppress(Refused):
        if (usual := registry.version(topic_subject).schema_type or "AVRO") != schema.format:
            return (
                f"The topic's {part}s are {usual}, by {topic_subject}, and this schema is {schema.format}. "
                "Its consumers are likely to fail on the record."
            )
    return ""


def _usual_message(
    request: PageRequest, topic: str, part: Part, schema: RecordSchema, messages: list[str]
) -> str | None:
    """That of the topic's newest record which has one of these, if the user may see it."""
    if len(messages) < 2:
        return next(iter(messages), None)
    if request.may("read"):
        # The form is of use without it.
        with suppress(SchemaryError), reading(request, topic) as reader:
            from schemary.kafka.browsing import Scan

            viewer = Viewer(request, topic)
            ends = reader.offsets(reader.partitions([topic]), Position("end"))
            for record in viewer.views(Scan(reader, _RECENT, viewer.finder(""), backward=True).page(ends).messages):
                decoded = (record.key if part == "key" else record.value).decoded
                if decoded and decoded.message in messages:
                    return decoded.message
    return request.isolated(parsing.likeliest_message, schema, topic)


def _version(fields: Fields, part: Part) -> Version:
    name = f"{part}_version"
    return "latest" if fields.text(name, "latest") == "latest" else fields.integer(name) or 0


def _binding(registry: RegistryClient, topic: str, part: Part) -> tuple[str, str]:
    """The subject that this part of the topic's records belongs to, if one is known, and why it needs a schema.

    Raises if the registry does not answer, since then nobody can tell.
    """
    subject = TOPIC_NAME_STRATEGY.subject(topic, part)
    # Other products lack associations, topics' settings, or both.
    with suppress(Refused):
        for association in registry.associations(topic):
            if association.association_type == part:
                return association.subject, f"The topic's {part}s are associated with {association.subject}."
    try:
        registry.versions(subject)
    except Denied:
        return "", f"The subject {subject} may exist, and you have no grant to describe it."
    except NotFound:
        pass
    else:
        return subject, f"The topic's {part}s have a schema, in {subject}."
    with suppress(Refused):
        if keys := validation_keys_on(TopicsClient(registry).settings(topic), part):
            return "", f"The topic has {keys[0]} turned on."
    return "", ""
