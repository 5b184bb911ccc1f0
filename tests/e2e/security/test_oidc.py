import time

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.security import Issuer, Secured, acl, bearer
from tests.support.server import Http, record


@pytest.fixture(scope="module")
def issuer():
    with Issuer() as issuer:
        yield issuer


@pytest.fixture(scope="module")
def server(issuer):
    with Secured(*issuer.arguments, auth="basic,oidc") as server:
        yield server


def me(server, token):
    return Http(server.url, bearer(token)).send("GET", "/api/v1/me")


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"exp": time.time() - 1}, "expired"),
        ({"exp": None}, "lacks"),
        ({"nbf": time.time() + 3600}, "not valid yet"),
        ({"aud": "another"}, "audience"),
        ({"aud": None}, "lacks"),
        ({"aud": None, "client_id": "another"}, "audience"),
        ({"aud": "another", "client_id": "schemary"}, "audience"),
        ({"iss": "https://another.example"}, "issuer"),
        ({"algorithm": "none", "key": ""}, "not signed"),
        ({"algorithm": "HS256", "key": "a shared secret of at least 32 bytes"}, "not signed"),
        ({"key": rsa.generate_private_key(65537, 2048)}, "signature"),
        ({"key_id": "unknown"}, "does not list"),
    ],
    ids=range(12),
)
def test_a_flawed_token_is_refused_with_the_reason(server, issuer, flaw, reason):
    answer = me(server, issuer.token("ci", **flaw))
    assert answer.status == 401
    assert reason in answer.json["message"]


def test_a_rotated_key_is_picked_up(server, issuer):
    assert me(server, issuer.token("ci")).status == 200
    unused = issuer.token("other")
    issuer.rotate()
    assert me(server, issuer.token("ci")).status == 200
    assert me(server, unused).status == 401


def test_the_roles_claim_brings_a_roles_rules(server, issuer):
    server.admin.register("sales-orders", record("R"))
    server.admin.register("other", record("R"))
    server.allow(acl("RedpandaRole:sales", "READ", "sales-", pattern="PREFIXED"))
    client = SchemaRegistryClient(
        {
            "url": server.url,
            "bearer.auth.credentials.source": "STATIC_TOKEN",
            "bearer.auth.token": issuer.token("ci", groups=["sales"]),
            "bearer.auth.logical.cluster": "any",
            "bearer.auth.identity.pool.id": "any",
        }
    )
    assert client.get_subjects() == ["sales-orders"]
    assert Http(server.url, bearer(issuer.token("ci"))).get("/subjects") == []


def test_a_superuser_is_made_by_the_role_and_never_by_the_name(server, issuer):
    assert me(server, issuer.token("ci", groups=["root"])).json["superuser"]
    namesake = Http(server.url, bearer(issuer.token("admin")))
    assert not namesake.get("/api/v1/me")["superuser"]
    assert namesake.send("POST", "/api/v1/tokens", {}).status == 403


@pytest.mark.parametrize("claim", ["Payments root", "CN=x,root", "root "])
def test_a_roles_claim_that_is_a_string_is_one_role(server, issuer, claim):
    found = me(server, issuer.token("ci", groups=claim)).json
    assert (found["superuser"], found["roles"]) == (False, [claim])
    assert me(server, issuer.token("ci", groups="root")).json["superuser"]


def test_scopes_are_separated_by_spaces(issuer):
    with Secured(*issuer.arguments, "--oidc-roles-claim", "scope", auth="oidc") as server:
        assert me(server, issuer.token("ci", scope="read write")).json["roles"] == ["read", "write"]


def test_an_access_token_without_an_audience_is_judged_by_its_client(server, issuer):
    assert me(server, issuer.token("ci", aud=None, client_id="schemary", token_use="access")).status == 200
