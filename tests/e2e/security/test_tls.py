import socket
import ssl

import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from schemary.testing import StartFailed
from tests.support.certificates import Authority
from tests.support.security import ADMIN_PASSWORD, SecuredWithTls


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def server(ca):
    with SecuredWithTls(ca, "--tls-client-ca", str(ca.cert)) as server:
        yield server


def first_bytes(server, ca, identity, newest=ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cafile=ca.cert)
    context.maximum_version = newest
    if identity:
        context.load_cert_chain(*identity)
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as plain:
        try:
            with context.wrap_socket(plain, server_hostname="127.0.0.1") as connection:
                connection.sendall(b"GET /subjects HTTP/1.1\r\nHost: localhost\r\n\r\n")
                return connection.recv(12)
        except OSError:
            return b""


def test_confluents_client_connects_with_a_certificate(server, ca):
    identity = ca.issue("producer")
    client = SchemaRegistryClient(
        {
            "url": server.url,
            "basic.auth.user.info": f"admin:{ADMIN_PASSWORD}",
            "ssl.ca.location": str(ca.cert),
            "ssl.certificate.location": str(identity.cert),
            "ssl.key.location": str(identity.key),
        }
    )
    assert client.register_schema("s", Schema('"int"', "AVRO")) == 1


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_certificate_opens_the_door_and_credentials_are_still_needed(server, ca, tmp_path, version):
    assert first_bytes(server, ca, ca.issue("client"), version) == b"HTTP/1.1 401"
    assert first_bytes(server, ca, None, version) == b""
    assert first_bytes(server, ca, Authority(tmp_path, "stranger").issue("client"), version) == b""


def test_it_does_not_start_with_a_client_ca_that_holds_no_certificate(ca, tmp_path):
    (tmp_path / "empty.pem").touch()
    server = SecuredWithTls(ca, "--tls-client-ca", str(tmp_path / "empty.pem"))
    with pytest.raises(StartFailed, match="--tls-client-ca"), server:
        pass
