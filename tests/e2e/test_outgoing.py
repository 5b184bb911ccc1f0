"""Each kind of request that the programs make, through a proxy and against a rate limit."""

import ssl

import pytest

from schemary.testing import RegistryProcess
from tests.support.certificates import Authority
from tests.support.cli import Cli
from tests.support.proxy import Proxy, remote
from tests.support.security import Issuer, Receiver, Secured, bearer
from tests.support.server import Http
from tests.support.services import eventually
from tests.support.stub import Stub


class MovedKeys(Issuer):
    """Its `jwks_uri` redirects to `location`."""

    location = "/keys"

    def discovery(self):
        return {"issuer": self.url, "jwks_uri": f"{self.url}/moved"}

    def answer(self, request):
        return (302, {}, {"location": self.location}) if request.path == "/moved" else super().answer(request)


@pytest.fixture
def proxy(monkeypatch):
    with Proxy("ana:hunter2") as proxy:
        for variable in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(variable, f"http://ana:hunter2@{proxy.address}")
        yield proxy


def test_a_command_waits_for_a_rate_limit_and_says_so(proxy, tmp_path):
    replies = iter([(429, {}, {"retry-after": 0})])
    with Stub(lambda _: next(replies, ["orders"])) as stub:
        result = Cli(tmp_path, remote(stub.url))("registry", "subject", "list", "--format", "json")
    assert "orders" in result.out
    assert result.err == "The registry answered HTTP 429. Trying again in 0 s.\n"
    assert len(proxy.lines) == 2


def test_a_webhook_goes_through_the_proxy(proxy):
    with Receiver() as receiver, RegistryProcess() as server:
        api, url = Http(server.url), f"{remote(receiver.url)}/in?key=a%2Fb"
        api.ok("POST", "/api/v1/webhooks", {"name": "h", "url": url, "actions": ["version."]})
        api.register("s", '"int"')
        eventually(lambda: receiver.received, "the delivery")
    assert (proxy.lines, receiver.events[0]["subject"]) == ([f"POST {url}"], "s")


def test_an_issuers_keys_come_through_the_proxy_and_may_move_only_to_https(proxy, tmp_path, monkeypatch):
    ca, tls = Authority(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*ca.issue("issuer", host="remote.test"))
    monkeypatch.setenv("SSL_CERT_FILE", str(ca.cert))
    with MovedKeys() as issuer, Stub(issuer.answer, tls=tls) as secure:
        issuer.location = f"{remote(issuer.url)}/keys"
        issuer.url = remote(secure.url)
        with Secured(*issuer.arguments, auth="basic,oidc") as server:
            me = Http(server.url, bearer(issuer.token("ana")))
            assert (me.send("GET", "/api/v1/me").status, issuer.fetches) == (503, 0)
            issuer.location = "/keys"
            eventually(lambda: me.send("GET", "/api/v1/me").status == 200, "the keys")
    assert set(proxy.lines) == {f"CONNECT {remote(secure.address)}"}
