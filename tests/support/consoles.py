"""A console with sign-in, a second registry behind TLS and Basic, and the console's forms without a browser."""

import re
from http.cookiejar import CookieJar
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.client.tls import Tls
from tests.support.certificates import Authority
from tests.support.security import ADMIN_PASSWORD, Secured, SecuredWithTls, password_of
from tests.support.server import Answer, Http


class Visitor:
    """Keeps cookies, follows redirects, and posts forms as a browser with no script would."""

    def __init__(self, url, user=None):
        self.url, self.cookies, self._tokens = url, CookieJar(), {}
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))
        if user:
            self.ok("/sign-in", user=user, password=password_of(user))

    def get(self, path, data=None, headers=None):
        self._opener.addheaders = list((headers or {}).items())
        try:
            response = self._opener.open(f"{self.url}/ui{path}", data, timeout=60)
        except HTTPError as error:
            response = error
        with response:
            return Answer(response.status, response.headers, response.read().decode())

    @property
    def csrf(self):
        """Asked for once a session."""
        if self._session not in self._tokens:
            token = re.search(r'name="csrf" value="(\w+)"', self.get("/connections").text)[1]
            self._tokens[self._session] = token
        return self._tokens[self._session]

    @property
    def _session(self):
        return next((cookie.value for cookie in self.cookies if "session" in cookie.name), None)

    @property
    def session_cookies(self):
        """As Playwright takes them."""
        kept = [one for one in self.cookies if "session" in one.name]
        return [{"name": one.name, "value": one.value, "domain": one.domain, "path": one.path} for one in kept]

    def post(self, path, /, headers=None, **fields):
        return self.get(path, urlencode({"csrf": self.csrf} | fields, doseq=True).encode(), headers)

    def ok(self, path, /, **fields):
        answer = self.post(path, **fields)
        assert answer.status == 200, answer.text
        return answer.text

    def connect(self, name, address, /, *, edit=False, then="", **fields):
        """Send the connection form, for another registry. `then` is "/test" to try it instead of saving it."""
        fields = {"name": name, "environment": "production", "registry_kind": "remote"} | fields
        page = f"/connections/{name}/edit" if edit else "/new-connection"
        return self.post(page + then, registry_address=address, **fields)


class Second(NamedTuple):
    url: str
    ca: Authority
    client: RegistryClient

    @property
    def fields(self):
        secrets = {"registry_user": "admin", "registry_password": ADMIN_PASSWORD}
        return {"registry_auth": "basic", "registry_ca": self.ca.cert.read_text(), **secrets}


class Target(Http):
    """A registry that the console manages, under the path `page`, with direct access to its API."""

    def __init__(self, page, client):
        self.page, self._client, self.own = page, client, page == "/c/local"

    def send(self, method, path, body=None, headers=None):
        reply = self._client.with_every_format().send(method, path, body=body)
        return Answer(reply.status, reply.headers, reply.body.decode())


@pytest.fixture(scope="session")
def second(tmp_path_factory):
    ca = Authority(tmp_path_factory.mktemp("second"))
    with SecuredWithTls(ca) as server:
        transport = HttpTransport(server.url, user="admin", password=ADMIN_PASSWORD, tls=Tls(ca.cert))
        with RegistryClient(transport) as client:
            yield Second(server.url, ca, client)


@pytest.fixture(scope="session")
def console(second):
    """A server with sign-in, and the connection `second`. `visitor` is its admin's."""
    with Secured() as server:
        server.visitor = Visitor(server.url, "admin")
        assert server.visitor.connect("second", second.url, **second.fields).status == 200
        yield server


@pytest.fixture(params=["local", "second"])
def target(request, console, second):
    with RegistryClient(HttpTransport(console.url, user="admin", password=ADMIN_PASSWORD)) as own:
        yield Target(f"/c/{request.param}", own if request.param == "local" else second.client)


@pytest.fixture
def admin(browse, console):
    """A browser that is signed in to `console`."""
    browser = browse(console.url)
    browser.context.add_cookies(console.visitor.session_cookies)
    return browser
