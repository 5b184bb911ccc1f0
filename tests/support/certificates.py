"""Throwaway certificates for 127.0.0.1."""

import datetime
import ipaddress
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Identity(NamedTuple):
    cert: Path
    key: Path


class Authority:
    """A CA whose own certificate is the file `cert`."""

    def __init__(self, folder, name="ca"):
        self._folder, self._name = folder, x509.Name.from_rfc4514_string(f"CN={name}")
        self._key = ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.cert = self._sign(name, self._key, x509.BasicConstraints(ca=True, path_length=None), usage)

    def issue(self, name, passphrase=None, host=None):
        """For 127.0.0.1, and for the name `host`."""
        key, file = ec.generate_private_key(ec.SECP256R1()), self._folder / f"{name}.key"
        lock = (
            serialization.BestAvailableEncryption(passphrase.encode()) if passphrase else serialization.NoEncryption()
        )
        file.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock))
        loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
        names = x509.SubjectAlternativeName([loopback, x509.DNSName(host)] if host else [loopback])
        return Identity(self._sign(name, key, names), file)

    def _sign(self, name, key, *extensions):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        subject, serial = x509.Name.from_rfc4514_string(f"CN={name}"), x509.random_serial_number()
        builder = x509.CertificateBuilder(self._name, subject, key.public_key(), serial, now - day, now + day)
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuers = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension in (*extensions, own, issuers):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        file = self._folder / f"{name}.pem"
        file.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(PEM))
        return file
