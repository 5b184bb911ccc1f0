"""Who is at the other end of a connection.

The gateway checks no password. It reads the name in the SASL exchange as that passes, and believes it once the broker
has accepted the exchange. The state moves only with the broker's replies, so sending requests ahead gains nothing.
"""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from schemary.api.violations import LONGEST_NAME
from schemary.gateway.proxy.wire import Forward, Reader, Request

_SCRAM_USER = re.compile(rb"[^,]*,[^,]*,n=([^,]*),")
_BEARER_CLAIMS = re.compile(rb"\x01auth=bearer +[\w-]*\.([\w-]+)\.", re.IGNORECASE)
_SPECIAL_IN_DN = re.compile(r'[,+"\\<>;]')
_SHORT_IN_DN = {
    "commonName": "CN",
    "organizationalUnitName": "OU",
    "organizationName": "O",
    "localityName": "L",
    "stateOrProvinceName": "ST",
    "countryName": "C",
    "streetAddress": "STREET",
    "domainComponent": "DC",
    "userId": "UID",
}


class Producer(NamedTuple):
    client_id: str
    """Whatever the client chose to send."""
    principal: str | None

    def __str__(self) -> str:
        return f"client {self.client_id!r}" + (f" of principal {self.principal!r}" if self.principal else "")


class Identity:
    """That of one connection. A SASL name takes the place of a certificate's, since it is what the broker goes by."""

    def __init__(self, certificate: Mapping[str, Any] | None) -> None:
        """Takes a certificate that TLS has verified, as `ssl` gives it."""
        self._principal = _distinguished_name(certificate["subject"]) if certificate else None
        self._mechanism: str | None = None
        self._scram_user: str | None = None

    def producer(self, client_id: str) -> Producer:
        return Producer(client_id[:LONGEST_NAME], self._principal[:LONGEST_NAME] if self._principal else None)

    def handshake_answered(self, mechanism: str, body: bytes) -> None:
        self._mechanism, self._scram_user = mechanism if body[:2] == b"\0\0" else None, None

    async def authenticate(self, request: Request) -> Forward:
        reader = Reader(request.frame, request.body_start, flexible=request.flexible)
        token = request.frame[reader.skip(reader.length()) : reader.position]
        flexible = request.flexible

        async def note_outcome(body: bytes) -> bytes:
            reply = Reader(body, flexible=flexible)
            if reply.int16():
                self._mechanism = None
            else:
                reply.string()
                self.token_answered(token, body[reply.skip(reply.length()) : reply.position])
            return body

        return Forward(request.frame, note_outcome)

    def token_answered(self, token: bytes, answer: bytes) -> None:
        """For an answer that came without an error code. Only PLAIN has no way to refuse in the answer itself."""
        mechanism, self._mechanism = self._mechanism or "", None
        if mechanism == "PLAIN" and token.count(b"\0") == 2:
            self._principal = token.split(b"\0")[1].decode(errors="replace")
        elif mechanism == "OAUTHBEARER" and not answer:
            self._principal = _subject_claim(token)
        elif mechanism.startswith("SCRAM-") and self._scram_user is None:
            self._mechanism, self._scram_user = mechanism, _scram_user(token)
        elif mechanism.startswith("SCRAM-") and answer.startswith(b"v="):
            self._principal = self._scram_user


def _scram_user(first_message: bytes) -> str:
    match = _SCRAM_USER.match(first_message)
    user = match[1].decode(errors="replace").replace("=2C", ",").replace("=3D", "=") if match else ""
    # With a delegation token the name is the token's ID, and only the broker knows its owner.
    return f"token {user}" if b",tokenauth=true" in first_message.lower() else user


def _subject_claim(message: bytes) -> str | None:
    """None for a token that is not a JWT."""
    match = _BEARER_CLAIMS.search(message)
    try:
        claims = json.loads(base64.urlsafe_b64decode(match[1] + b"==")) if match else None
    except (ValueError, RecursionError):
        return None
    subject = claims.get("sub") if isinstance(claims, dict) else None
    return subject.encode(errors="replace").decode() if isinstance(subject, str) else None


def _distinguished_name(subject: tuple[tuple[tuple[str, str], ...], ...]) -> str:
    """As RFC 2253 writes it, which is how Kafka names such a principal."""

    def attribute(name: str, value: str) -> str:
        return _SHORT_IN_DN.get(name, name) + "=" + _SPECIAL_IN_DN.sub(r"\\\g<0>", value)

    return ",".join("+".join(attribute(*each) for each in part) for part in reversed(subject))
