"""The terms of a connection to another registry or a Kafka cluster: its parts, grants and kinds of authentication."""

from typing import Literal

LOCAL = "local"
"""The connection to this registry, which is always there."""

PRODUCTION = "production"
"""The environment that is always there."""

Part = Literal["registry", "cluster"]
PARTS: tuple[Part, ...] = ("registry", "cluster")
Grant = Literal["view", "manage", "read", "produce"]

AUTHS: dict[Part, dict[str, str]] = {
    "registry": {"none": "None", "basic": "Basic", "bearer": "Bearer token", "certificate": "Client certificate"},
    "cluster": {
        "none": "None",
        "PLAIN": "SASL/PLAIN",
        "SCRAM-SHA-256": "SASL/SCRAM-SHA-256",
        "SCRAM-SHA-512": "SASL/SCRAM-SHA-512",
        "certificate": "Client certificate",
    },
}
"""Each part's kinds of authentication, with their labels."""

SECRETS = ("password", "token", "key", "passphrase")
HEADER = "header "
"""A custom header's value is a secret too, whose kind is this and the header's name."""

_CREDENTIALS = {"none": (), "bearer": ("token",), "certificate": ("cert", "key", "passphrase")}
CREDENTIALS = ("user", "cert", *SECRETS)


def credentials_for(auth: str) -> tuple[str, ...]:
    """Those of `CREDENTIALS` that this kind of authentication uses."""
    return _CREDENTIALS.get(auth, ("user", "password"))


def is_https(url: str) -> bool:
    return url.lower().startswith("https:")
