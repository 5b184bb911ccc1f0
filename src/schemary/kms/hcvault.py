"""`hcvault`: HashiCorp Vault's transit engine. A key ID is `https://HOST:PORT/MOUNT/keys/NAME`.

Whoever made the KEK chose that address, so the credentials in this process's variables go only to VAULT_ADDR.
"""

import os
import re
import ssl
from collections.abc import Mapping
from contextlib import closing, suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from schemary.kms.errors import KmsError, NoCredentials
from schemary.outgoing.errors import BadUrl, OutgoingError
from schemary.outgoing.http import ConnectionPool, Limits
from schemary.outgoing.messages import Origin, Request

_LIMITS = Limits(connect_seconds=3, read_seconds=5, reply_seconds=5, reply_bytes=1 << 20)
_KEY_PATH = re.compile(r"((?:/\w[\w.-]*)+)/keys/(\w[\w.-]*)/?", re.ASCII)
_TOKEN, _ROLE_ID, _SECRET_ID, _NAMESPACE = "token.id", "approle.role.id", "approle.secret.id", "namespace"
_VARIABLES = {
    _TOKEN: "VAULT_TOKEN",
    _ROLE_ID: "VAULT_APPROLE_ROLE_ID",
    _SECRET_ID: "VAULT_APPROLE_SECRET_ID",
    _NAMESPACE: "VAULT_NAMESPACE",
}
_LONGEST_CAUSE = 300

_approle_tokens: dict[tuple[Origin, str, str, str], str] = {}
"""Vault keeps a lease for each login, and may count them."""


class _Data(Struct):
    ciphertext: str = ""
    plaintext: bytes = b""


class _Login(Struct):
    client_token: str


class _Answer(Struct):
    data: _Data | None = None
    auth: _Login | None = None
    errors: list[str] = []


class _Denied(KmsError):
    pass


def encrypt(key_id: str, props: Mapping[str, str], plaintext: bytes) -> bytes:
    return _transit("encrypt", key_id, props, {"plaintext": plaintext}).ciphertext.encode()


def decrypt(key_id: str, props: Mapping[str, str], ciphertext: bytes) -> bytes:
    return _transit("decrypt", key_id, props, {"ciphertext": ciphertext.decode(errors="replace")}).plaintext


def _transit(operation: str, key_id: str, props: Mapping[str, str], body: Mapping[str, str | bytes]) -> _Data:
    origin = _origin(key_id)
    if not (origin and (key := _KEY_PATH.fullmatch(urlsplit(key_id).path))):
        raise KmsError("A key ID in Vault has the form https://HOST:PORT/transit/keys/NAME.")
    with closing(_Session(origin, props)) as vault:
        data = vault.post(f"{key[1]}/{operation}/{key[2]}", body).data
    if not (data and (data.ciphertext if operation == "encrypt" else data.plaintext)):
        raise KmsError(f"What answers at {origin} is not Vault's transit engine.")
    return data


def _origin(url: str) -> Origin | None:
    with suppress(BadUrl):
        return Origin.of(url)
    return None


class _Session:
    def __init__(self, origin: Origin, props: Mapping[str, str]) -> None:
        is_own = origin == _origin(os.environ.get("VAULT_ADDR", ""))
        variables = os.environ if is_own else {}
        # Never a mixture, or a KEK's own token would give way to this process's role.
        is_given = bool(props.get(_TOKEN) or props.get(_ROLE_ID))
        fallback = {} if is_given else {name: variables.get(variable, "") for name, variable in _VARIABLES.items()}
        self._settings = {name: props.get(name) or fallback.get(name, "") for name in _VARIABLES}
        if not (self._settings[_TOKEN] or self._settings[_ROLE_ID]):
            raise NoCredentials(
                f"Vault needs the property '{_TOKEN}' or '{_ROLE_ID}'. "
                f"The variables VAULT_TOKEN and VAULT_APPROLE_* count only while VAULT_ADDR is {origin}."
            )
        self._origin = origin
        self._pool = ConnectionPool(origin, _LIMITS, _tls(variables) if origin.secure else None)

    def close(self) -> None:
        self._pool.close()

    def post(self, path: str, body: Mapping[str, str | bytes]) -> _Answer:
        role, secret = self._settings[_ROLE_ID], self._settings[_SECRET_ID]
        if not role:
            return self._send(path, body, self._settings[_TOKEN])
        login = self._origin, self._settings[_NAMESPACE], role, secret
        if token := _approle_tokens.get(login):
            with suppress(_Denied):
                return self._send(path, body, token)
        if not (auth := self._send("/auth/approle/login", {"role_id": role, "secret_id": secret}, "").auth):
            raise KmsError(f"Vault at {self._origin} gave no token for the AppRole.")
        _approle_tokens[login] = auth.client_token
        return self._send(path, body, auth.client_token)

    def _send(self, path: str, body: Mapping[str, str | bytes], token: str) -> _Answer:
        given = {"x-vault-token": token.strip(), "x-vault-namespace": self._settings[_NAMESPACE].strip()}
        if not all(value.isascii() and value.isprintable() for value in given.values()):
            raise KmsError("Vault's token or namespace has a character that a header cannot hold.")
        headers = {"content-type": "application/json"} | {name: value for name, value in given.items() if value}
        try:
            reply = self._pool.send(Request("POST", f"/v1{path}", headers, msgspec.json.encode(body), repeatable=True))
        except OutgoingError as error:
            raise KmsError(f"Vault at {self._origin} cannot be reached: {error}.") from None
        try:
            answer = msgspec.json.decode(reply.body, type=_Answer)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            answer = _Answer()
        if reply.status != HTTPStatus.OK:
            cause = " ".join(" ".join(answer.errors).split())[:_LONGEST_CAUSE] or "no reason given"
            kind = _Denied if reply.status == HTTPStatus.FORBIDDEN else KmsError
            raise kind(f"Vault at {self._origin} answered HTTP {reply.status}: {cause}.")
        return answer


def _tls(variables: Mapping[str, str]) -> ssl.SSLContext:
    """No property names a file, since it would be one of this machine's."""
    try:
        context = ssl.create_default_context(cafile=os.environ.get("VAULT_CACERT") or None)
        if certificate := variables.get("VAULT_CLIENT_CERT"):
            context.load_cert_chain(certificate, variables.get("VAULT_CLIENT_KEY") or None, password="")
    except OSError as error:
        raise KmsError(f"VAULT_CACERT, VAULT_CLIENT_CERT or VAULT_CLIENT_KEY cannot be read: {error}.") from None
    return context
