"""TLS settings for outgoing connections."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from schemary.client.errors import BadSettings

Pem = Path | str
"""A file, or the PEM text itself. Text is never taken for a path, so a form field cannot name a server's file."""


class Tls(NamedTuple):
    ca: Pem | None = None
    cert: Pem | None = None
    key: Pem | None = None
    """Not needed if `cert` holds the key too."""
    passphrase: str | None = None
    verify: bool = True

    def __repr__(self) -> str:
        return f"Tls(verify={self.verify})"

    def for_librdkafka(self) -> dict[str, str]:
        files = {"ssl.ca.location": self.ca, "ssl.certificate.location": self.cert, "ssl.key.location": self.key}
        return {name: str(value) for name, value in {**files, "ssl.key.password": self.passphrase}.items() if value}

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not self.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif self.ca:
            with _loading("CA certificate"):
                context.load_verify_locations(cadata=_text(self.ca))
        else:
            context.load_default_certs()
        if self.cert:
            with _loading("client certificate and key (is the passphrase right?)"):
                self._load_identity(context, "\n".join(_text(part) for part in (self.cert, self.key) if part))
        elif self.key:
            raise BadSettings("A client key was given without its certificate.")
        return context

    def _load_identity(self, context: ssl.SSLContext, pem: str) -> None:
        from tempfile import NamedTemporaryFile

        # OpenSSL takes keys from files only, and prompts on the terminal unless it is given some password.
        with NamedTemporaryFile("w", encoding="ascii") as file:
            file.write(pem)
            file.flush()
            context.load_cert_chain(file.name, password=self.passphrase or "")


def _text(pem: Pem) -> str:
    # PEM is ASCII; a byte-order mark or an accented comment is no part of it.
    data = pem.read_bytes() if isinstance(pem, Path) else pem.encode()
    return data.decode("ascii", errors="ignore")


@contextmanager
def _loading(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise BadSettings(f"Cannot load the {what}: {error}") from error
