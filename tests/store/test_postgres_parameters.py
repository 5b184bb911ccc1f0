"""Each of libpq's connection parameters works, or is refused by name."""

import shutil
import socket

import pytest

from schemary.store.errors import Unavailable, Unusable
from schemary.store.postgres.parameters import Parameters
from schemary.store.urls import store_at
from tests.support.certificates import Authority
from tests.support.postgres import Postgres
from tests.support.relay import Relay
from tests.support.services import eventually


@pytest.fixture(scope="module")
def tls(postgres, tmp_path_factory):
    """A server with TLS, and its CA."""
    authority = Authority(tmp_path_factory.mktemp("tls"))
    with Postgres() as server:
        for file, name in zip(authority.issue("server"), ("server.crt", "server.key"), strict=True):
            copy = server.folder / "data" / name
            shutil.copy(file, copy)
            copy.chmod(0o600)
            shutil.chown(copy, server.folder.owner())
        server.configure(ssl="on")
        eventually(lambda: server.sql(server.url("postgres"), "SHOW ssl") == "on", "TLS")
        yield server, authority


@pytest.mark.parametrize(
    "query",
    [
        "connect_timeout=10&keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3",
        "tcp_user_timeout=9000&keepalives=0&connect_timeout=0",
        "channel_binding=prefer&gssencmode=disable&sslsni=1&sslcompression=0&sslcertmode=allow&requiressl=0",
        "target_session_attrs=read-write&load_balance_hosts=random&client_encoding=UTF8&options=-c%20work_mem%3D8MB",
    ],
)
def test_libpqs_parameters_are_taken(open_node, postgres_url, query):
    open_node(f"{postgres_url}?{query}").append({b"a": b"1"})


@pytest.mark.parametrize(
    ("query", "name"), [("", "schemary"), ("application_name=mine", "mine"), ("fallback_application_name=ours", "ours")]
)
def test_the_server_sees_the_applications_name(open_node, postgres, postgres_url, query, name):
    open_node(f"{postgres_url}?{query}")
    names = "SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database()"
    assert set(postgres.sql(postgres_url, f"{names} AND backend_type = 'client backend'").split()) == {name, "psql"}


def test_keepalives_are_set_on_the_socket():
    with socket.socket() as connection:
        Parameters("keepalives_interval=7&keepalives_count=4").tune(connection)
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL) == 7
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT) == 4


def test_connect_timeout_moves_on_from_a_silent_host(open_node, postgres, postgres_url):
    with Relay(postgres.port) as silent:
        silent.stall()
        url = postgres_url.replace("@", f"@127.0.0.1:{silent.port},")
        open_node(f"{url}?connect_timeout=2").append({b"a": b"1"})


@pytest.mark.parametrize(
    "setting",
    [
        "channel_binding=require",
        "gssencmode=require",
        "require_auth=scram-sha-256",
        "requirepeer=postgres",
        "sslcertmode=require",
        "sslcrldir=/crls",
        "sslsni=0",
        "hostaddr=127.0.0.1",
        "target_session_attrs=standby",
    ],
)
@pytest.mark.parametrize("source", ["url", "variable", "service"])
def test_what_cannot_be_met_is_refused_by_name_wherever_it_is_set(setting, source, monkeypatch, tmp_path):
    name, value = setting.split("=")
    (tmp_path / "services").write_text(f"[registry]\n{setting}\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    if source == "variable":
        monkeypatch.setenv("PG" + name.replace("_", "").upper(), value)
    query = {"url": setting, "variable": "", "service": "service=registry"}[source]
    with pytest.raises(Unusable, match=name):
        store_at(f"postgresql://127.0.0.1/registry?{query}")


@pytest.mark.parametrize("query", ["connect_timeout=soon", "ssl=maybe", "sslrootcert=system&sslmode=require"])
def test_a_bad_value_is_refused_by_name(query):
    with pytest.raises(Unusable, match=query.partition("=")[0]):
        store_at(f"postgresql://127.0.0.1/registry?{query}")


@pytest.mark.parametrize("query", ["ssl=true", "requiressl=1", "sslrootcert=system"])
def test_each_way_to_ask_for_tls_refuses_a_server_without_it(open_node, postgres_url, query):
    with pytest.raises(Unavailable, match="rejected SSL"):
        open_node(f"{postgres_url}?{query}")


def test_the_systems_roots_verify_the_certificate_and_its_name(open_node, tls, monkeypatch, tmp_path):
    server, authority = tls
    url = f"{server.new_database()}?sslrootcert=system"
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.cert))
    open_node(url).append({b"a": b"1"})
    with pytest.raises(Unavailable, match="not valid for 'localhost'"):
        open_node(url.replace("127.0.0.1", "localhost"))
    monkeypatch.setenv("SSL_CERT_FILE", str(Authority(tmp_path, "other").cert))
    with pytest.raises(Unavailable, match="certificate verify failed"):
        open_node(url)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sslmode=verify-full", r"root certificate file .*/\.postgresql/root\.crt cannot be read.*sslrootcert=system"),
        ("sslmode=verify-ca&sslrootcert={folder}/absent", "root certificate file .*/absent cannot be read"),
        ("sslmode=require&sslrootcert={folder}/text", "root certificate file .*/text is not valid PEM"),
        ("sslmode=require&sslcrl={folder}/absent", "revocation list file .*/absent cannot be read"),
        ("sslcert={folder}/absent", "sslcert or sslkey cannot be read"),
        ("sslnegotiation=soon", "sslnegotiation"),
    ],
)
def test_a_fault_in_the_tls_settings_is_reported_as_that(open_node, postgres_url, query, cause, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "text").write_text("not a certificate")
    with pytest.raises(Unusable, match=cause):
        open_node(f"{postgres_url}?{query.format(folder=tmp_path)}")
