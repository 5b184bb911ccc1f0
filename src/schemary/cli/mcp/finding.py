"""The tools that find and read what the registry holds."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from schemary.api.search import FieldQuery, FieldSummary, SearchQuery, Skipped, SubjectSummary
from schemary.cli.connection import connection
from schemary.cli.mcp.bounds import LIST_BYTES, fitting
from schemary.cli.mcp.inputs import Arguments, Subject
from schemary.cli.subjects import suggesting
from schemary.client.search import SearchClient
from schemary.errors import SchemaryError
from schemary.model import secrets
from schemary.model.contracts import MAX_NUMBER, Metadata, Reference, RuleSet
from schemary.model.names import in_context

_Number = Annotated[int, Meta(ge=1, le=MAX_NUMBER)]
_Offset = Annotated[int, Meta(ge=0, le=MAX_NUMBER, description="The next_offset of the previous result.")]


class Search(Arguments):
    text: Annotated[str, Meta(description="Part of a subject's or a field's name, or a schema ID. Empty for all.")] = ""
    tag: Annotated[str, Meta(description="List the fields that have this tag, such as PII.")] = ""
    field: Annotated[str, Meta(description="List the fields with this in their name.")] = ""
    encrypted: Annotated[bool, Meta(description="List the tagged fields that are, or are not, encrypted.")] | None = (
        None
    )
    owner: Annotated[str, Meta(description="Only subjects whose metadata has this owner.")] = ""
    metadata: Annotated[str, Meta(description="Only subjects with this metadata property: KEY or KEY=VALUE.")] = ""
    offset: _Offset = 0
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


class Found(Struct, omit_defaults=True):
    total: int
    subjects: list[SubjectSummary] | None = None
    fields: list[FieldSummary] | None = None
    next_offset: int | None = None
    skipped: list[Skipped] = []
    skipped_count: int = 0


def search(given: Search) -> Found:
    """Find subjects in the registry by name, field, schema ID, owner or metadata.

    With tag, field or encrypted, it lists the matching fields of the subjects' latest versions instead. skipped names
    subjects whose fields could not be searched.
    """
    settings, filters = connection(), asdict(given)
    client, text, encrypted = SearchClient(settings.registry()), filters.pop("text"), filters.pop("encrypted")
    if given.tag or given.field or encrypted is not None:
        fields = client.fields(FieldQuery(text, settings.context or "", encrypted=encrypted, **filters))
        found = Found(fields.total, None, fitting(fields.fields), None, fields.skipped, fields.skipped_count)
    else:
        results = client.search(SearchQuery(text, settings.context or "", **filters))
        found = Found(results.total, fitting(results.subjects), None, None, results.skipped, results.skipped_count)
    end = given.offset + len(found.fields or found.subjects or ())
    return replace(found, next_offset=end if given.offset < end < found.total else None)


class Get(Arguments):
    subject: Subject | None = None
    version: _Number | Literal["latest"] = "latest"
    id: Annotated[int, Meta(ge=0, le=MAX_NUMBER, description="A schema ID, as a record carries it.")] | None = None
    offset: _Offset = 0


class Registered(Struct, omit_defaults=True):
    type: str
    schema: str
    id: int | None
    subject: str | None
    version: int | None
    references: tuple[Reference, ...] = ()
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None
    next_offset: int | None = None


def get(given: Get) -> Registered:
    """Get a registered schema with its references, metadata and rules. Give a subject and maybe a version, or an id.

    A long text comes in parts: call again with next_offset. Secrets in metadata and rules are masked.
    """
    settings = connection()
    client = settings.registry()
    if given.id is not None and given.subject is None:
        reply = client.by_id(given.id, subject=in_context(settings.context))
    elif given.subject is not None and given.id is None:
        with suggesting(given.subject):
            reply = client.version(settings.subject(given.subject), given.version)
    else:
        raise SchemaryError("Give either a subject or an id.")
    rest = (reply.schema or "")[given.offset :]
    part = rest[:LIST_BYTES].encode()[:LIST_BYTES].decode(errors="ignore")
    metadata = reply.metadata and replace(reply.metadata, sensitive=sorted(secrets.secret_properties(reply.metadata)))
    return Registered(
        reply.schema_type or "AVRO",
        part,
        reply.id,
        reply.subject and settings.shown(reply.subject),
        reply.version,
        reply.references,
        metadata and secrets.masked(metadata),
        reply.rule_set and secrets.masked_rules(reply.rule_set),
        given.offset + len(part) if len(part) < len(rest) else None,
    )
