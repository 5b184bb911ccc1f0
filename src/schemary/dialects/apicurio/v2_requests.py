"""v2's way of sending a version: the content is the body, and the rest is in headers."""

import hashlib
import re
from contextlib import suppress
from typing import Any

import msgspec

from schemary.api.apicurio import VersionContent
from schemary.api.apicurio_v2 import Tagged
from schemary.dialects.apicurio.requests import content_in, from_base64, text_of
from schemary.registry.apicurio.publishing import Submission
from schemary.registry.apicurio.rows import About, Link
from schemary.web.errors import BadRequest
from schemary.web.request import Request

_TYPE_PARAMETER = re.compile(r';\s*artifactType\s*=\s*"?([^";\s]+)', re.IGNORECASE)
_TYPES_BY_MEDIA = {"x-protobuf": "PROTOBUF", "graphql": "GRAPHQL"}
_HASHES = {"SHA256": "sha256", "MD5": "md5"}


class _Heading(msgspec.Struct):
    name: Any = None
    title: Any = None
    description: Any = None
    info: "_Heading | None" = None


_decode_heading = msgspec.json.Decoder(_Heading).decode


def sent_content(request: Request) -> tuple[str, tuple[Link, ...] | None]:
    """The references are None if the body has no place for any."""
    if ".extended+json" in request.header("content-type").lower():
        return content_in(request.json(VersionContent))
    return text_of(request.body, "The content"), None


def submission_in(request: Request) -> Submission:
    text, links = sent_content(request)
    _check_hash(request, text)
    about = _heading(text).edited(About(_header(request, "name"), _header(request, "description")))
    return Submission(text, links or (), request.header("x-registry-version") or None, about, upload=request.upload)


def format_in(request: Request) -> str | None:
    media_type = request.header("content-type")
    if given := request.header("x-registry-artifacttype"):
        return given
    if found := _TYPE_PARAMETER.search(media_type):
        return found[1]
    return next((format for part, format in _TYPES_BY_MEDIA.items() if part in media_type.lower()), None)


def about_in(body: Tagged) -> About:
    """In v2, an edit replaces everything."""
    return About(
        body.name or "", body.description or "", {**dict.fromkeys(body.labels or ()), **(body.properties or {})}
    )


def _header(request: Request, field: str) -> str | None:
    plain, encoded = request.header(f"x-registry-{field}"), request.header(f"x-registry-{field}-encoded")
    if plain and encoded:
        raise BadRequest(f"Give X-Registry-{field.title()} or X-Registry-{field.title()}-Encoded, not both.")
    return from_base64(encoded, f"The encoded {field}") if encoded else plain or None


def _heading(text: str) -> About:
    """What v2 takes from the content: Avro's name, JSON Schema's title, an API's `info`."""
    with suppress(msgspec.DecodeError, RecursionError):
        heading = _decode_heading(text)
        heading = heading.info or heading
        name, description = (
            v if isinstance(v, str) else None for v in (heading.title or heading.name, heading.description)
        )
        return About(name, description)
    return About()


def _check_hash(request: Request, text: str) -> None:
    if not (wanted := request.header("x-registry-content-hash")):
        return
    algorithm = request.header("x-registry-hash-algorithm").upper() or "SHA256"
    if algorithm not in _HASHES:
        raise BadRequest(f"X-Registry-Hash-Algorithm can be {' or '.join(_HASHES)}, but not '{algorithm}'.")
    if hashlib.new(_HASHES[algorithm], text.encode(), usedforsecurity=False).hexdigest() != wanted.lower():
        raise BadRequest("The content does not have the hash that X-Registry-Content-Hash gives.")
