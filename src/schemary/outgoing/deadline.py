"""A limit on the time for a whole HTTP message.

A socket's timeout is for each read, so by itself it lets a trickle of headers or of body hold a thread for ever.
"""

from http.client import HTTPConnection, HTTPResponse
from io import BufferedReader, RawIOBase
from time import monotonic
from typing import Any


def response_within(connection: HTTPConnection, seconds: float) -> HTTPResponse:
    """As `getresponse`, but a read that begins after `seconds` from now, here or of the body, raises `TimeoutError`."""
    deadline = monotonic() + seconds

    def respond(*arguments: Any, **options: Any) -> HTTPResponse:
        response = HTTPResponse(*arguments, **options)
        response.fp = until(response.fp, deadline)
        return response

    connection.response_class = respond  # type: ignore[assignment]
    return connection.getresponse()


def until(unread: Any, deadline: float) -> BufferedReader:
    """Takes the place of a socket's buffered reader."""
    return BufferedReader(_Until(unread.detach(), deadline))


class _Until(RawIOBase):
    def __init__(self, stream: Any, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        if monotonic() > self._deadline:
            raise TimeoutError
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()
