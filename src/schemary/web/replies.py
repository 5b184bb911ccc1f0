"""Replies, quick enough to make that a read need not cache its own, and costs the same however much is stored."""

from collections.abc import AsyncGenerator, Mapping
from functools import lru_cache
from typing import Any, Self

from msgspec import Raw, Struct
from msgspec.json import encode
from msgspec.structs import replace

from schemary.runtime.cache import IDLE_SECONDS, SizedCache

JSON = "application/json"
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")
_LONG_TEXT = 4000

_escaped: SizedCache[str, Raw] = SizedCache(48_000_000, seconds=IDLE_SECONDS)


class Reply(Struct, frozen=True):
    body: bytes = b""
    media_type: str | None = JSON
    status: int = 200
    headers: Mapping[str, str] | None = None
    """Besides those that the media type brings."""
    chunks: AsyncGenerator[bytes, None] | None = None
    """If given, the reply is streamed until they end or the client leaves."""

    @classmethod
    def json(
        cls, value: Any, media_type: str = JSON, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> Self:
        return cls(encode(value), media_type, status, headers)

    @property
    def all_headers(self) -> dict[str, str]:
        """By lower-case name."""
        return {name.decode(): value.decode() for name, value in self.start()["headers"]}

    def start(self, accept: bytes | None = None) -> dict[str, Any]:
        """The ASGI message that starts the response. Replies share it, so it is never changed."""
        start = _start(self.media_type, self.status, accept == b"application/json")
        if not self.headers:
            return start
        added = [(name.lower().encode(), value.encode()) for name, value in self.headers.items()]
        return start | {"headers": start["headers"] + added}

    def with_headers(self, headers: Mapping[str, str] | None) -> Self:
        return replace(self, headers={**(self.headers or {}), **headers}) if headers else self


def json_text(text: str) -> Any:
    """What to put in a JSON reply for a stored text. A long one is escaped once, for all the replies that hold it."""
    if len(text) < _LONG_TEXT:
        return text
    return _escaped.get(text) or _escaped.put(text, Raw(encode(text)), 2 * len(text))


@lru_cache(256)
def _start(media_type: str | None, status: int, plain: bool) -> dict[str, Any]:
    """`plain` is for a client that accepts only `application/json`, and not a vendor's name for it."""
    if plain and media_type and media_type.endswith("+json"):
        media_type = JSON
    fields = [(b"content-type", media_type.encode())] if media_type else []
    # A browser never takes JSON for a page, but it might guess that of a user's document.
    if media_type and not media_type.endswith("json"):
        fields.append(_NO_SNIFFING)
    return {"type": "http.response.start", "status": status, "headers": fields}


NO_CONTENT = Reply(media_type=None, status=204)
