"""Bearer tokens from an OpenID Connect issuer."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urljoin

import jwt

from schemary.outgoing.http import Limits, fetch
from schemary.registry.errors import NotReady
from schemary.runtime.server_settings import Settings, is_safe_url

log = logging.getLogger(__name__)

KEY_SECONDS = 60
"""How long keys, and tokens checked with them, are trusted before the issuer is asked again."""

_LIMITS = Limits(connect_seconds=5, read_seconds=5, reply_seconds=20, reply_bytes=1_000_000)
_FETCH_GAP = 1.0
_MAX_REDIRECTS = 10
_CLOCK_SKEW = 5
_SCOPE_CLAIMS = ("scope", "scp")
"""OAuth defines these as names separated by spaces."""
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")


class BadToken(Exception):
    """Its text never holds any of the token."""


class Identity(NamedTuple):
    name: str
    groups: tuple[str, ...]
    superuser: bool
    expires: float
    claims: dict[str, Any]


class Issuer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._document: dict[str, Any] = {}
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = -float(KEY_SECONDS)
        self._answered = False
        self._fetching: asyncio.Task[None] | None = None

    async def is_up(self) -> bool:
        """Whether the issuer answers now, or did within the last second."""
        if time.monotonic() - self._fetched_at > _FETCH_GAP or not self._answered:
            with suppress(NotReady):
                await self._refresh()
        return self._answered

    async def discovery(self) -> dict[str, Any]:
        if not self._document:
            await self._refresh()
        return self._document

    async def identify(self, token: str, audience: str | None = None) -> Identity:
        settings = self._settings
        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in _ALGORITHMS:
                raise BadToken("it is not signed with a public-key algorithm")
            # Cognito's access tokens have no audience, and name their client instead. An ID token always has one.
            unchecked = jwt.decode(token, options={"verify_signature": False})
            by_client = audience is None and "aud" not in unchecked and "client_id" in unchecked
            claims: dict[str, Any] = jwt.decode(
                token,
                (await self._key(header.get("kid"))).key,
                algorithms=[header["alg"]],
                issuer=settings.oidc_issuer,
                audience=audience or settings.oidc_audience,
                leeway=_CLOCK_SKEW,
                options={"require": ["exp", "iss"], "verify_aud": not by_client},
            )
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            raise BadToken(_REASONS.get(type(error), "it is malformed")) from None
        if by_client and claims["client_id"] != settings.oidc_audience:
            raise BadToken(_REASONS[jwt.InvalidAudienceError])
        # The leeway is for tokens from a clock that runs ahead, and does not lengthen their lives.
        if float(claims["exp"]) <= time.time():
            raise BadToken(_REASONS[jwt.ExpiredSignatureError])
        name, roles = _claim(claims, settings.oidc_principal_claim), _claim(claims, settings.oidc_roles_claim)
        if not isinstance(name, str) or not name or not name.isprintable():
            raise BadToken(f"it has no name in the claim '{settings.oidc_principal_claim}'")
        if isinstance(roles, str) and settings.oidc_roles_claim in _SCOPE_CLAIMS:
            roles = roles.split(" ")
        # Some issuers send a lone group as a string. Its name may have spaces and commas, so it is never split.
        listed = roles if isinstance(roles, list) else [roles]
        groups = tuple(sorted({role for role in listed if isinstance(role, str) and role}))
        return Identity(name, groups, settings.oidc_superuser_role in groups, float(claims["exp"]), claims)

    async def _key(self, id: str | None) -> jwt.PyJWK:
        def find() -> jwt.PyJWK | None:
            return next((key for key in self._keys if key.key_id == id or (id is None and len(self._keys) == 1)), None)

        if find() is None or time.monotonic() - self._fetched_at > KEY_SECONDS:
            await self._refresh()
        if key := find():
            return key
        raise BadToken("it is signed with a key that the issuer does not list")

    async def _refresh(self) -> None:
        """Everyone who waits shares one fetch, and fetches are spaced, so tokens cannot flood the issuer."""
        self._fetching = self._fetching or asyncio.create_task(self._fetch())
        await asyncio.shield(self._fetching)
        if not self._keys:
            raise NotReady("The identity provider cannot be reached, so no token can be checked")

    async def _fetch(self) -> None:
        try:
            await asyncio.sleep(max(0, self._fetched_at + _FETCH_GAP - time.monotonic()))
            self._document, self._keys = await asyncio.to_thread(_download, self._settings.oidc_issuer)
            self._answered = True
        except Exception as error:
            self._answered = False
            # The keys in hand stay good: an issuer that is down must not stop every consumer.
            log.warning("The keys of %s cannot be fetched: %s", self._settings.oidc_issuer, error)
        finally:
            self._fetched_at, self._fetching = time.monotonic(), None


_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "it has expired",
    jwt.ImmatureSignatureError: "it is not valid yet",
    jwt.InvalidAudienceError: "it is for another audience",
    jwt.InvalidIssuerError: "it is from another issuer",
    jwt.InvalidSignatureError: "its signature is wrong",
    jwt.MissingRequiredClaimError: "it lacks exp, iss or aud",
}


def _claim(claims: dict[str, Any], path: str) -> Any:
    """By its whole name, which may be a URL, or else by a dotted path such as `realm_access.roles`."""
    if path in claims:
        return claims[path]
    head, _, rest = path.partition(".")
    return _claim(claims[head], rest) if isinstance(claims.get(head), dict) else None


def _download(issuer: str) -> tuple[dict[str, Any], list[jwt.PyJWK]]:
    document = _json(issuer.rstrip("/") + "/.well-known/openid-configuration")
    if document["issuer"] != issuer:
        raise ValueError(f"it calls itself {document['issuer']!r}, which --oidc-issuer has to match exactly")
    keys = jwt.PyJWKSet.from_dict(_json(document["jwks_uri"])).keys
    return document, [key for key in keys if key.public_key_use in (None, "sig")]


def _json(url: str) -> Any:
    """These requests carry no credentials, so they may follow redirects."""
    for _ in range(1 + _MAX_REDIRECTS):
        if not is_safe_url(url):
            raise ValueError(f"{url} does not keep to https")
        reply = fetch("GET", url, _LIMITS, {})
        if 200 <= reply.status < 300:
            return json.loads(reply.body)
        if not (300 <= reply.status < 400 and "location" in reply.headers):
            raise ValueError(f"{url} answered HTTP {reply.status}")
        url = urljoin(url, reply.headers["location"])
    raise ValueError(f"it redirects more than {_MAX_REDIRECTS} times")
