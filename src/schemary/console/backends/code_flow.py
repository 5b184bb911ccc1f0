"""OpenID Connect's authorization-code flow, with PKCE. What ties its two halves together is in a cookie."""

import hmac
import secrets
from base64 import urlsafe_b64encode
from functools import partial
from hashlib import sha256
from urllib.parse import quote_plus, urlencode

import msgspec

from schemary.client.errors import Unreachable
from schemary.console.request import PageRequest
from schemary.console.urls import url
from schemary.outgoing.errors import OutgoingError
from schemary.outgoing.http import Limits, fetch
from schemary.outgoing.messages import basic
from schemary.outgoing.retries import RetryPolicy
from schemary.runtime.server_settings import is_safe_url
from schemary.web.auth.oidc import BadToken, Identity, Issuer
from schemary.web.errors import BadRequest, Unauthorized

_SECONDS = 600
_LIMITS = Limits(connect_seconds=3, read_seconds=10, reply_seconds=40, reply_bytes=1_000_000)
_RETRY = RetryPolicy(seconds=5)


class _Tokens(msgspec.Struct):
    id_token: str = ""
    error: str = "it gave no ID token"
    error_description: str | None = None


def start(request: PageRequest, destination: str) -> str:
    """The issuer's page, to send the browser to."""
    # Otherwise the browser would be sent to a provider that is down, and show an error of its own.
    if not request.wait(_issuer(request).is_up()):
        raise Unreachable("Cannot reach the identity provider. Try again later. The server's log has the cause.")
    endpoint, verifier = _endpoint(request, "authorization_endpoint"), secrets.token_urlsafe(48)
    request.set_cookie("flow", f"{verifier} {destination}", seconds=_SECONDS)
    query = {
        "response_type": "code",
        "client_id": request.settings.oidc_client_id,
        "redirect_uri": _callback(request),
        "scope": request.settings.oidc_scopes,
        "state": _digest(f"state {verifier}"),
        "nonce": _digest(f"nonce {verifier}"),
        "code_challenge": _digest(verifier),
        "code_challenge_method": "S256",
    }
    return endpoint + ("&" if "?" in endpoint else "?") + urlencode(query)


def finish(request: PageRequest) -> tuple[Identity, str]:
    """Who signed in, and where they were going."""
    verifier, _, destination = request.cookie("flow").partition(" ")
    request.set_cookie("flow", "", seconds=0)
    if not (
        verifier and hmac.compare_digest(request.query.text("state").encode(), _digest(f"state {verifier}").encode())
    ):
        raise Unauthorized("Authentication was not started in this browser, or took too long. Start again.")
    if refusal := _described(request.query.text("error"), request.query.text("error_description")):
        raise Unauthorized(f"The identity provider refused: {refusal}")
    token = _redeem(request, verifier)
    try:
        identity = request.wait(_issuer(request).identify(token, request.settings.oidc_client_id))
    except BadToken as error:
        raise Unauthorized(f"The identity provider's token is refused: {error}") from None
    if identity.claims.get("nonce") != _digest(f"nonce {verifier}"):
        raise Unauthorized("The identity provider's token is for another authentication request.")
    return identity, destination


def _redeem(request: PageRequest, verifier: str) -> str:
    settings, endpoint = request.settings, _endpoint(request, "token_endpoint")
    form = {
        "grant_type": "authorization_code",
        "code": request.query.text("code"),
        "redirect_uri": _callback(request),
        "code_verifier": verifier,
    }
    headers = {"content-type": "application/x-www-form-urlencoded", "accept": "application/json"}
    if settings.oidc_client_secret:
        headers["authorization"] = basic(quote_plus(settings.oidc_client_id), quote_plus(settings.oidc_client_secret))
    else:
        # Never both: Okta takes that for two ways of authenticating, and refuses.
        form["client_id"] = settings.oidc_client_id
    try:
        # A code can be redeemed only once.
        reply = _RETRY.run(
            partial(fetch, "POST", endpoint, _LIMITS, headers, urlencode(form).encode()), repeatable=False
        )
    except OutgoingError as error:
        raise Unreachable(f"Cannot reach the identity provider: {str(error).rstrip('.')}.") from error
    try:
        tokens = msgspec.json.decode(reply.body, type=_Tokens)
    except (msgspec.DecodeError, UnicodeDecodeError):
        tokens = _Tokens(error=f"it answered HTTP {reply.status}")
    if tokens.id_token:
        return tokens.id_token
    cause = _described(tokens.error, tokens.error_description)
    if reply.status >= 500:
        raise Unreachable(f"The identity provider is not working: {cause}")
    raise Unauthorized(f"The identity provider refused the authentication: {cause}")


def _described(error: str, description: str | None) -> str:
    return f"{description} ({error})" if description and error else description or error


def _issuer(request: PageRequest) -> Issuer:
    if (issuer := request.services.authenticator.issuer) and request.settings.oidc_client_id:
        return issuer
    raise BadRequest("Single sign-on needs the server to be started with --auth oidc and --oidc-client-id.")


def _endpoint(request: PageRequest, name: str) -> str:
    endpoint = str(request.wait(_issuer(request).discovery()).get(name, ""))
    if not is_safe_url(endpoint):
        raise BadRequest(f"The identity provider lists no https {name}.")
    return endpoint


def _callback(request: PageRequest) -> str:
    return request.origin + url("sign-in", "callback")


def _digest(text: str) -> str:
    return urlsafe_b64encode(sha256(text.encode()).digest()).decode().rstrip("=")
