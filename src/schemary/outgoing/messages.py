"""Requests, replies, and where they go."""

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from schemary.outgoing.errors import BadUrl

_PORTS = {"http": 80, "https": 443}


class Request(NamedTuple):
    method: str
    target: str
    """The percent-encoded path and query."""
    headers: Mapping[str, str]
    """With names in lower case."""
    body: bytes | None = None
    repeatable: bool = False
    """Whether sending it twice does no more than sending it once."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """With names in lower case."""
    body: bytes


class Origin(NamedTuple):
    scheme: str
    host: str
    """In lower-case ASCII, and without an IPv6 address's brackets."""
    port: int

    @classmethod
    def of(cls, url: str, *, default_port: int | None = None) -> Self:
        try:
            parts = urlsplit(url)
            if parts.scheme in _PORTS and parts.hostname and not re.search(r"[\s\x00-\x1f\x7f]", parts.hostname):
                port = parts.port or default_port or _PORTS[parts.scheme]
                return cls(parts.scheme, parts.hostname.encode("idna").decode(), port)
        except ValueError:
            pass
        raise BadUrl("it is not an http or https URL")

    @property
    def secure(self) -> bool:
        return self.scheme == "https"

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def host_header(self) -> str:
        return self.authority.removesuffix(f":{_PORTS[self.scheme]}")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def basic(user: str, password: str) -> str:
    """An Authorization header's value."""
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()
