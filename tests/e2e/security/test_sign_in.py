import http.client
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from schemary.testing import free_port
from tests.support.security import Secured, acl, basic, bearer, password_of
from tests.support.server import Http, record
from tests.support.services import eventually


def status(server, headers):
    return Http(server.url, headers).send("GET", "/api/v1/me").status


def test_there_is_no_default_password(sqlite_url):
    command = [sys.executable, "-m", "schemary", "serve", "--auth", "basic", "--store", sqlite_url]
    ended = subprocess.run([*command, "--port", str(free_port())], env={}, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert "SCHEMARY_ADMIN_PASSWORD" in ended.stderr


def test_the_variable_sets_only_the_first_password_unless_asked_to_reset():
    with Secured() as server:
        server.admin.ok(
            "PUT", "/api/v1/users/admin/password", {"password": "another", "current_password": password_of("admin")}
        )
        server.stop()
        server.start()
        assert (status(server, basic("admin")), status(server, basic("admin", "another"))) == (401, 200)
        server.stop()
        server.arguments += ("--reset-admin-password",)
        server.start()
        assert (status(server, basic("admin")), status(server, basic("admin", "another"))) == (200, 401)


@pytest.mark.parametrize(
    "headers",
    [{}, {"Authorization": "Basic %%%"}, {"Authorization": "Basic /w=="}, bearer("schemary_a_b"), bearer("a.b.c")],
)
def test_missing_or_malformed_credentials_get_a_challenge(secured, headers):
    answer = Http(secured.url, headers).send("GET", "/subjects")
    assert (answer.status, answer.code) == (401, 401)
    assert answer.headers["WWW-Authenticate"].startswith("Basic")


def test_an_unknown_user_and_a_wrong_password_look_alike(secured, name):
    secured.user(name)
    known, unknown = (Http(secured.url, basic(user, "wrong")).send("GET", "/subjects") for user in (name, f"{name}x"))
    assert (known.status, known.text) == (unknown.status, unknown.text)


def test_guessing_is_throttled_while_others_still_sign_in(secured, name):
    signed_in = secured.user(name)
    signed_in.get("/subjects")
    secured.user(f"{name}-new")
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda n: status(secured, basic(name, f"guess {n}")), range(20)))
    assert (statuses.count(401), statuses.count(429)) == (5, 15)
    assert signed_in.send("GET", "/subjects").status == status(secured, basic(f"{name}-new")) == 200


def test_retrying_one_stale_password_locks_nobody_out(secured, name):
    secured.user(name)
    assert {status(secured, basic(name, "stale")) for _ in range(20)} == {401}
    assert status(secured, basic(name)) == 200


def test_a_token_acts_as_its_user_but_cannot_outlive_its_revocation(secured, name):
    user = secured.user(name)
    token = user.ok("POST", "/api/v1/tokens", {"description": "ci"})
    with_token = Http(secured.url, bearer(token["token"]))
    assert with_token.get("/api/v1/me")["principal"] == name
    assert status(secured, basic(name, token["token"])) == 200
    assert status(secured, bearer(token["token"] + "0")) == 401
    assert with_token.send("POST", "/api/v1/tokens", {}).status == 403
    assert with_token.send("PUT", f"/api/v1/users/{name}/password", {"password": "mine"}).status == 403
    assert [set(listed) for listed in user.get("/api/v1/tokens")] == [{"id", "user", "description", "created_at"}]
    secured.admin.ok("DELETE", f"/api/v1/users/{name}")
    secured.user(name)
    assert status(secured, bearer(token["token"])) == 401


def test_a_token_expires(secured):
    token = secured.admin.ok("POST", "/api/v1/tokens", {"expires_in_seconds": 2})["token"]
    assert status(secured, bearer(token)) == 200
    eventually(lambda: status(secured, bearer(token)) == 401, "the token to expire")


def test_managing_users_gives_no_way_to_become_a_superuser(secured, name):
    manager = secured.user(name, acl(name, "ALTER", "users", "ADMIN"))
    manager.ok("POST", "/api/v1/users", {"name": f"{name}-2", "password": "p"})
    assert (
        manager.send("POST", "/api/v1/users", {"name": f"{name}-3", "password": "p", "superuser": True}).status == 403
    )
    assert manager.send("PUT", "/api/v1/users/admin/password", {"password": "p"}).status == 403
    assert manager.send("POST", "/api/v1/tokens", {"user": "admin"}).status == 403
    assert manager.send("DELETE", "/api/v1/users/admin").status == 403
    assert secured.admin.send("DELETE", "/api/v1/users/admin").status == 409


def test_revocations_reach_another_node_within_a_second(store_url):
    with Secured(store=store_url) as one, Secured(store=store_url) as other:
        path = f"/schemas/ids/{one.admin.register('s', record('R'))['id']}"
        for user in ("grant", "token", "password"):
            one.user(user, acl(user, "READ", "s"))
        token = one.admin.ok("POST", "/api/v1/tokens", {"user": "token"})
        clients = [Http(other.url, headers) for headers in (basic("grant"), bearer(token["token"]), basic("password"))]
        assert [client.send("GET", path).status for client in clients] == [200, 200, 200]
        one.admin.ok("DELETE", "/security/acls", [{"principal": "User:grant"}])
        one.admin.ok("DELETE", f"/api/v1/tokens/{token['id']}")
        one.admin.ok("PUT", "/api/v1/users/password/password", {"password": "new"})
        time.sleep(1)
        assert [client.send("GET", path).status for client in clients] == [403, 401, 401]


def test_confluents_client_signs_in_with_a_password_or_a_token(secured, name):
    token = secured.user(name, acl(name, "ALL", name)).ok("POST", "/api/v1/tokens", {})["token"]
    by_password = SchemaRegistryClient({"url": secured.url, "basic.auth.user.info": f"{name}:{password_of(name)}"})
    by_token = SchemaRegistryClient(
        {
            "url": secured.url,
            "bearer.auth.credentials.source": "STATIC_TOKEN",
            "bearer.auth.token": token,
            "bearer.auth.logical.cluster": "any",
            "bearer.auth.identity.pool.id": "any",
        }
    )
    assert name in by_token.get_schema(by_password.register_schema(name, Schema(record(name), "AVRO"))).schema_str


def test_a_token_that_is_revoked_while_its_request_arrives_is_refused(secured, name):
    token, body = secured.admin.ok("POST", "/api/v1/tokens", {}), rb'{"schema": "\"int\""}'
    with closing(http.client.HTTPConnection("127.0.0.1", secured.port, timeout=30)) as connection:
        headers = bearer(token["token"]) | {"Content-Length": str(len(body))}
        connection.request("POST", f"/subjects/{name}/versions", headers=headers)
        time.sleep(0.2)
        secured.admin.ok("DELETE", f"/api/v1/tokens/{token['id']}")
        connection.send(body)
        assert connection.getresponse().status == 401
