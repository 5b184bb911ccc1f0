"""From Confluent's paths, parameters and bodies to the registry's terms."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Literal, TypeVar

from schemary.api.confluent import SchemaRequest, SchemaTags
from schemary.formats.errors import InvalidSchema
from schemary.formats.schema import Tagging
from schemary.formats.table import FORMATS, RECORD_FORMATS
from schemary.model import names
from schemary.model.contracts import MAX_NUMBER, checked_metadata, checked_rules
from schemary.registry.engine.schema_rows import LATEST
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import InvalidVersion, NotFound
from schemary.registry.subjects.inheritance import follow_alias
from schemary.registry.subjects.proposals import Proposal
from schemary.runtime.cache import IDLE_SECONDS, SizedCache
from schemary.web.errors import BadRequest, WrongShape
from schemary.web.request import Request, as_integer

T = TypeVar("T")

PAGING = {"offset": int, "limit": int}
SEARCH_LIMIT = 1000
"""Confluent's default and greatest page, for the listings that have one."""

_proposals: SizedCache[tuple[bytes, bool, bool], Proposal] = SizedCache(24_000_000, seconds=IDLE_SECONDS)
_ENTITIES: dict[str, Literal["sr_record", "sr_field"]] = {"sr_record": "sr_record", "sr_field": "sr_field"}


def subject_in(tx: Transaction, request: Request) -> str:
    name = request.params["subject"]
    if "context" in request.params or names.is_qualified(name):
        name = names.within(request.context, name)
    return follow_alias(tx, name)


def scope_in(request: Request) -> str:
    """For config and mode, where an alias is a setting like any other."""
    return names.checked_scope(names.within(request.context, request.params.get("subject", "")))


def prefix_in(request: Request, default: str) -> str:
    prefix = request.text("subjectPrefix", "" if "context" in request.params else default)
    return prefix if prefix.startswith(names.ANY_CONTEXT) else names.within(request.context, prefix)


def version_in(request: Request) -> int:
    text = request.params["version"]
    if text == "latest":
        return LATEST
    number = LATEST if text.strip().lower() == "latest" else as_integer(text.strip())
    if number is None or not (number == LATEST or 0 < number <= MAX_NUMBER):
        raise InvalidVersion(
            f"'{text}' is not a valid version id. A version is a number from 1 to {MAX_NUMBER}, or \"latest\"."
        )
    return number


def id_in(request: Request) -> int:
    if (id := as_integer(request.params["id"])) is None:
        raise NotFound(f"'{request.params['id']}' is not a schema ID")
    return id


def page(request: Request, items: Iterable[T], most: int | None = None, *, skipped: int = 0) -> list[T]:
    """`skipped` is how many of the listing come before `items`."""
    offset, limit = request.integer("offset", 0), request.integer("limit", 0)
    if offset < 0:
        raise BadRequest("The offset cannot be negative")
    count = limit if 0 < limit <= (most or limit) else most
    return list(islice(items, offset - skipped, count and offset - skipped + count))


def proposal_in(request: Request, *, resent: bool = False) -> Proposal:
    """`resent` is for the routes to which every producer sends the same body each time it starts."""
    if resent:
        key = request.body, request.flag("normalize"), request.every_format
        return _proposals.get(key) or _proposals.put(key, proposal_in(request), 2 * len(request.body) + 500)
    try:
        body = request.json(SchemaRequest, coerce=True)
    except WrongShape as error:
        raise (BadRequest(str(error)) if request.body else error) from None
    return proposal_of(body, normalize=request.flag("normalize"), every_format=request.every_format)


def proposal_of(body: SchemaRequest, *, normalize: bool, every_format: bool = False) -> Proposal:
    format = body.schema_type or "AVRO"
    if format not in RECORD_FORMATS and not (every_format and format in FORMATS):
        raise InvalidSchema(f"unknown schema type {format!r}; the types are {', '.join(RECORD_FORMATS)}")
    return Proposal(
        (body.schema or "").removeprefix("\ufeff"),
        format,
        body.references or (),
        body.metadata and checked_metadata(body.metadata),
        body.rule_set and checked_rules(body.rule_set),
        normalize,
        body.id if body.id is not None and body.id >= 0 else None,
        body.version or None,
        taggings(body.schema_tags_to_add) if body.schema_tags_to_add else (),
        taggings(body.schema_tags_to_remove) if body.schema_tags_to_remove else (),
        bool(body.propagate_schema_tags),
    )


def taggings(entries: Iterable[SchemaTags] | None) -> Sequence[Tagging]:
    result = []
    for entry in entries or ():
        entity = entry.schema_entity
        if entity.entity_type.lower() not in _ENTITIES:
            raise InvalidSchema(f"the entityType {entity.entity_type!r} is neither sr_record nor sr_field")
        result.append(Tagging(_ENTITIES[entity.entity_type.lower()], entity.entity_path, entry.tags))
    return result
