"""From Apicurio's paths, parameters and bodies to the registry's terms."""

import base64
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from schemary.api.apicurio import ArtifactReference, VersionContent
from schemary.model import names
from schemary.model.contracts import require_few
from schemary.registry.apicurio import catalog
from schemary.registry.apicurio.addresses import Address, address
from schemary.registry.apicurio.errors import InvalidGroupId
from schemary.registry.apicurio.rows import Link
from schemary.registry.apicurio.search import Criteria
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.yielding import first_sorted
from schemary.web.errors import BadRequest
from schemary.web.request import Request, as_integer

T = TypeVar("T")

GROUP = "/groups/{groupId}"
ARTIFACT = GROUP + "/artifacts/{artifactId}"
VERSION = ARTIFACT + "/versions/{version}"

PAGING = {"offset": int, "limit": int}
ORDERING = PAGING | {"order": str, "orderby": str}
FORCE = {"force": bool}


def context_in(request: Request) -> str:
    if "context" not in request.params:
        return names.DEFAULT_CONTEXT
    return names.context_of(names.checked_subject(names.qualify(request.context, "any")))


def context_path(request: Request) -> str:
    """What a URL begins with to be in the request's context."""
    return "" if request.context == names.DEFAULT_CONTEXT else f"/contexts/{quote(request.context, safe='')}"


def group_in(request: Request) -> str:
    if names.is_qualified(request.params["groupId"]):
        raise InvalidGroupId("A group ID cannot begin with ':.'. Contexts are at /contexts/NAME/apis/registry.")
    return request.params["groupId"]


def address_in(request: Request) -> Address:
    return address(context_in(request), request.params["groupId"], request.params["artifactId"])


def v3_expression(request: Request) -> str:
    return request.params["version"]


def v2_expression(request: Request) -> str:
    """A path with no version means the latest."""
    version = request.params.get("version", "latest")
    return catalog.NEWEST if version == "latest" else version


def id_in(request: Request) -> int:
    if (id := as_integer(request.params["id"])) is None:
        raise BadRequest(f"An ID is a whole number, unlike '{request.params['id']}'.")
    return id


def choice(request: Request, name: str, choices: Mapping[str, T]) -> T:
    """The first choice is the default."""
    given = request.text(name) or next(iter(choices))
    for spelling, value in choices.items():
        if spelling.lower() == given.lower():
            return value
    raise BadRequest(f"The parameter '{name}' can be {', '.join(choices)}, but not '{given}'.")


def page(request: Request, items: Sequence[T]) -> Sequence[T]:
    return items[_shown(request)]


def _shown(request: Request) -> slice:
    offset, limit = request.integer("offset", 0), request.integer("limit", 20)
    if offset < 0 or limit < 0:
        raise BadRequest("The offset and the limit cannot be negative.")
    return slice(offset, offset + limit)


async def ordered_page(request: Request, items: Sequence[T], orders: Mapping[str, Callable[[T], Any]]) -> Sequence[T]:
    key, descending = choice(request, "orderby", orders), choice(request, "order", {"asc": False, "desc": True})
    return page(request, await first_sorted(items, key, _shown(request).stop, descending=descending))


def criteria_in(request: Request, *, by_content: bool = False, loosely: bool = False) -> Criteria:
    """`loosely`, as in v2, lets any part of a name match."""
    if by_content and not request.body.strip():
        raise BadRequest("The content to search for is empty.")
    return Criteria(
        context=context_in(request),
        group=request.text("groupId") or request.text("group"),
        artifact=request.text("artifactId"),
        format=request.text("artifactType").upper(),
        name=f"*{request.text('name')}*" if loosely and request.text("name") else request.text("name"),
        description=request.text("description"),
        labels=request.texts("labels") + request.texts("properties"),
        label=request.text("version"),
        state=request.text("state").upper(),
        global_id=request.integer("globalId", 0) if request.text("globalId") else None,
        content_id=request.integer("contentId", 0) if request.text("contentId") else None,
        containing=request.text("content"),
        text=text_of(request.body, "The content") if by_content else None,
        canonical=request.flag("canonical"),
    )


def text_of(data: bytes, what: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise BadRequest(f"{what} is not UTF-8 text: see byte {error.start}.") from None


def from_base64(text: str, what: str) -> str:
    try:
        return text_of(base64.b64decode(text, validate=True), what)
    except ValueError:
        raise BadRequest(f"{what} is not valid base64.") from None


def content_in(body: VersionContent) -> tuple[str, tuple[Link, ...]]:
    return from_base64(body.content, "The content") if body.encoding else body.content, links_in(body.references)


def links_in(references: Sequence[ArtifactReference] | None) -> tuple[Link, ...]:
    require_few("references", len(references or ()))
    return tuple(
        Link(r.name, r.group_id or names.DEFAULT_GROUP, r.artifact_id, r.version or None) for r in references or ()
    )


def rehearsed(tx: Transaction, decide: Callable[[], T], *, dry_run: bool) -> T:
    if not dry_run:
        return decide()
    mark = tx.mark()
    result = decide()
    tx.roll_back(mark)
    return result


def new_artifact_id(tx: Transaction) -> str:
    """The same in each of a request's attempts."""
    return str(tx.compute("artifact ID", uuid.uuid4, costly=False))
