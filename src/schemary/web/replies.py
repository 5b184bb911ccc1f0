"""Replies, quick enough to make that a read need not cache its own, and costs the same however much is stored."""

from collections.abc import AsyncGenerator, Mapping
from functools import lru_cache
from typing import Any, Self

import msgspec

from schemary.runtime.cache import IDLE_SECONDS, SizedCache

JSON = "application/json"
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")
_LONG_TEXT = 4000

_escaped: SizedCache[str, msgspec.Raw] = SizedCache(48_000_000, seconds=IDLE_SECONDS)


class Reply:
    __slots__ = ("body", "chunks", "media_type", "start", "status")

    def __init__(
        self,
        body: bytes = b"",
        media_type: str | None = JSON,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        *,
        chunks: AsyncGenerator[bytes, None] | None = None,
    ) -> None:
        """With `chunks`, the reply is streamed until they end or the client leaves."""
        self.body, self.status, self.media_type, self.chunks = body, status, media_type, chunks
        self.start = _start(media_type, status)
        """The ASGI message that starts the response. Replies share it, so it is replaced and never changed."""
        if headers:
            self.with_headers(headers)

    @classmethod
    def json(
        cls, value: Any, media_type: str = JSON, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> Self:
        return cls(msgspec.json.encode(value), media_type, status, headers)

    @property
    def headers(self) -> dict[str, str]:
        return {name.decode(): value.decode() for name, value in self.start["headers"]}

    def plain_start(self) -> dict[str, Any]:
        """For a client that accepts only `application/json`, and not a vendor's name for it."""
        if not (self.media_type or "").endswith("+json"):
            return self.start
        return self.start | {"headers": [(b"content-type", JSON.encode()), *self.start["headers"][1:]]}

    def with_headers(self, headers: Mapping[str, str] | None) -> Self:
        if headers:
            added = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
            self.start = self.start | {"headers": self.start["headers"] + added}
        return self


def json_text(text: str) -> Any:
    """What to put in a JSON reply for a stored text. A long one is escaped once, for all the replies that hold it."""
    if len(text) < _LONG_TEXT:
        return text
    return _escaped.get(text) or _escaped.put(text, msgspec.Raw(msgspec.json.encode(text)), 2 * len(text))


@lru_cache(256)
def _start(media_type: str | None, status: int) -> dict[str, Any]:
    fields = [(b"content-type", media_type.encode())] if media_type else []
    # A browser never takes JSON for a page, but it might guess that of a user's document.
    if media_type and not media_type.endswith("json"):
        fields.append(_NO_SNIFFING)
    return {"type": "http.response.start", "status": status, "headers": fields}


NO_CONTENT = Reply(media_type=None, status=204)
