import os
import ssl
import subprocess
import sys

import pytest

from schemary.client.errors import BadSettings, Unreachable
from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.client.tls import Tls
from schemary.outgoing.messages import Origin
from schemary.outgoing.proxies import proxy_for
from schemary.remotes import probes
from schemary.testing import free_port
from tests.support.certificates import Authority
from tests.support.proxy import Proxy, remote
from tests.support.stub import Stub


def client(url, **settings):
    return RegistryClient(HttpTransport(url, **settings))


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def tls(ca):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*ca.issue("server", host="remote.test"))
    return context


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy"])
def test_http_is_forwarded_with_its_path_unchanged(variable, monkeypatch):
    with Proxy("ana:p@ss/#1") as proxy, Stub(lambda _: [1]) as stub:
        monkeypatch.setenv(variable, f"ana:p%40ss/#1@{proxy.address}")
        assert client(remote(stub.url), token="t").versions("..") == [1]
    assert proxy.lines == [f"GET {remote(stub.url)}/subjects/../versions"]
    headers = stub.requests[0]["headers"]
    assert (headers["host"], headers["authorization"]) == (remote(stub.address), "Bearer t")


def test_https_shares_one_tunnel_and_each_side_sees_only_its_own_credentials(ca, tls, monkeypatch):
    with Proxy("ana:hunter2") as proxy, Stub(lambda _: ["a"], tls=tls) as stub:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ana:hunter2@{proxy.address}")
        with client(remote(stub.url), token="registry-token", tls=Tls(ca.cert)) as registry:
            assert registry.subjects() == registry.subjects() == ["a"]
    assert proxy.lines == [f"CONNECT {remote(stub.address)}"]
    assert "registry-token" not in proxy.heads[0]
    assert "proxy-authorization" not in stub.requests[0]["headers"]


def test_the_certificate_behind_a_tunnel_is_checked(ca, tls, monkeypatch):
    with Proxy() as proxy, Stub(lambda _: [], tls=tls) as stub:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        with pytest.raises(Unreachable, match="not trusted"):
            client(remote(stub.url)).subjects()
        with pytest.raises(Unreachable, match="Hostname mismatch"):
            client(stub.url.replace("127.0.0.1", "other.test"), tls=Tls(ca.cert)).subjects()
        assert probes.test_tls(remote(stub.url), ca.cert.read_text()).outcome == "passed"
        assert probes.test_tls(remote(stub.url), "").title == "Certificate does not verify"
    assert stub.requests == []


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
def test_a_proxy_may_itself_speak_tls(secure, ca, tls, monkeypatch):
    names = [f"subject-{number}" for number in range(5000)]
    with Proxy(tls=tls) as proxy, Stub(lambda _: names, tls=tls if secure else None) as stub:
        monkeypatch.setenv("HTTPS_PROXY" if secure else "HTTP_PROXY", proxy.url)
        with pytest.raises(Unreachable, match=r"the proxy .* not trusted"):
            client(remote(stub.url), tls=Tls(ca.cert)).subjects()
        # In a process of its own, since the system's CAs are read once.
        command = ["registry", "subject", "list", "-X", f"registry.hosts={remote(stub.url)}", "--ignore-profile"]
        environment = os.environ | {"SSL_CERT_FILE": str(ca.cert)}
        printed = subprocess.check_output([sys.executable, "-m", "schemary", *command], env=environment, text=True)
    assert set(printed.split()) >= set(names)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(("credentials", "why"), [("", "needs a user"), ("ana:hunter2@", "refuses the user")])
def test_a_refusal_names_the_proxy_and_no_password(scheme, credentials, why, monkeypatch):
    with Proxy("ana:another") as proxy:
        monkeypatch.setenv(f"{scheme}_proxy", f"http://{credentials}{proxy.address}")
        with pytest.raises(Unreachable, match=f"the proxy {proxy.url} in {scheme}_proxy: it {why}") as caught:
            client(f"{scheme}://remote.test:{free_port()}").delete_subject("a")
    assert "hunter2" not in str(caught.value)
    assert "may or may not" not in str(caught.value)


def test_a_proxy_that_is_down_is_named(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{free_port()}")
    with pytest.raises(Unreachable, match="in HTTP_PROXY: connection refused"):
        client("http://remote.test").subjects()


@pytest.mark.parametrize("value", ["socks5://ana:hunter2@127.0.0.1:1", "ana:hunter2", "http://ana:hunter2@", "a b"])
def test_a_variable_that_cannot_be_used_is_refused_only_where_it_applies(value, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", value)
    with pytest.raises(BadSettings, match="HTTP_PROXY has to be") as caught:
        client("http://remote.test")
    assert "hunter2" not in str(caught.value)
    with Stub(lambda _: ["a"]) as stub:
        assert client(stub.url).subjects() == ["a"]


@pytest.mark.parametrize(
    "host",
    ["localhost", "LocalHost.", "a.localhost", "127.0.0.1", "127.9.9.9", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0"],
)
def test_loopback_never_has_a_proxy(host, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "proxy.test:3128")
    assert proxy_for(Origin.of(f"http://{host}")) is None


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("", "a.test", False),
        ("", "localhost.a.test", False),
        ("*", "a.test", True),
        ("b.test, A.TEST", "a.test", True),
        ("a.test", "x.a.test", True),
        (".a.test", "a.test", True),
        ("*.a.test", "x.a.test.", True),
        ("a.test", "xa.test", False),
        (",.,", "a.test", False),
        ("a.test:8081", "a.test:8081", True),
        ("a.test:8081", "a.test", False),
        ("192.0.2.0/24", "192.0.2.7", True),
        ("192.0.2.0/24", "198.51.100.7", False),
        ("2.7", "192.0.2.7", False),
        ("2001:db8::1", "[2001:db8:0::1]", True),
        ("[2001:db8::1]:80", "[2001:db8::1]", True),
        ("2001:db8::/32", "192.0.2.7", False),
    ],
)
def test_no_proxy_lists_the_exceptions(no_proxy, host, direct, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(Origin.of(f"http://{host}")) is None) == direct


def test_each_scheme_has_its_own_variable_and_lower_case_wins(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "upper.test")
    monkeypatch.setenv("https_proxy", "lower.test")
    assert proxy_for(Origin.of("https://a.test")).origin.host == "lower.test"
    assert proxy_for(Origin.of("http://a.test")) is None
