"""Violations and dead letters on Apache Kafka with SASL and ACLs, which alone can say who a client is."""

import base64
import json
import time

import pytest
from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka.admin import (
    AclBinding,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from schemary.testing import RegistryProcess, free_port
from tests.support.apache_kafka import KafkaCluster
from tests.support.gateway import GatewayProcess
from tests.support.kafka_clients import read_messages
from tests.support.kafka_wire import Wire, batch, produce_request
from tests.support.sample_records import ID_VALIDATION
from tests.support.server import Http
from tests.support.services import eventually

DEAD_LETTER_TOPIC = "schemary.dead.letter.topic"
_MODULES = "org.apache.kafka.common.security"
_GRANTS = [
    *((user, "WRITE", topic) for user in ("ann", "bob", "svc") for topic in ("orders", "trial")),
    *(("reader", "READ", topic) for topic in ("orders", "trial")),
    ("gateway", "WRITE", "dead"),
    ("ann", "ALTER_CONFIGS", "other"),
    ("ann", "WRITE", "anns"),
    ("ann", "DESCRIBE", "dead"),
    ("ann", "DESCRIBE", "future"),
]


def signed_in(user):
    if user == "svc":
        claims = {"sub": user, "iat": int(time.time()), "exp": int(time.time()) + 3600}
        parts = (base64.urlsafe_b64encode(json.dumps(each).encode()).rstrip(b"=") for each in ({"alg": "none"}, claims))
        token = b".".join([*parts, b""]).decode()
        sasl = {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": lambda _: (token, claims["exp"])}
    else:
        mechanism = "SCRAM-SHA-256" if user in ("bob", "gateway") else "PLAIN"
        sasl = {"sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": f"{user}-password"}
    return {"security.protocol": "SASL_PLAINTEXT", "log_level": 0, **sasl}


def secure(cluster, address):
    """The plain listener stays, for the brokers and for setting up."""
    (node,) = cluster.nodes
    plain_users = " ".join(f'user_{user}="{user}-password"' for user in ("ann", "reader", "stranger"))
    logins = {
        "plain": f"plain.PlainLoginModule required {plain_users};",
        "scram-sha-256": "scram.ScramLoginModule required;",
        "oauthbearer": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
    }
    cluster.settings |= {
        "listeners": f"PLAINTEXT://{node.address},SASL_PLAINTEXT://{address},CONTROLLER://127.0.0.1:{node.controller_port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": ",".join(logins).upper(),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        **{f"listener.name.sasl_plaintext.{name}.sasl.jaas.config": f"{_MODULES}.{it}" for name, it in logins.items()},
    }
    return cluster


@pytest.fixture(scope="module")
def world():
    address = f"127.0.0.1:{free_port()}"
    with secure(KafkaCluster(), address) as cluster, RegistryProcess() as registry:
        admin, scram = AdminClient({"bootstrap.servers": cluster.address}), ScramMechanism.SCRAM_SHA_256
        users = [
            UserScramCredentialUpsertion(user, ScramCredentialInfo(scram, 4096), f"{user}-password".encode())
            for user in ("bob", "gateway")
        ]
        acls = [AclBinding("TOPIC", topic, "LITERAL", f"User:{user}", "*", op, "ALLOW") for user, op, topic in _GRANTS]
        topics = [NewTopic(name, 1, 1) for name in ("orders", "trial", "dead", "other", "anns")]
        for futures in (
            admin.alter_user_scram_credentials(users),
            admin.create_acls(acls),
            admin.create_topics(topics),
        ):
            for future in futures.values():
                future.result(30)
        eventually(lambda: "anns" in admin.list_topics(timeout=30).topics, "the broker to hear of all that")
        api, settings = Http(registry.url), ID_VALIDATION | {DEAD_LETTER_TOPIC: "dead"}
        api.ok("PATCH", "/api/v1/topics/orders", {"settings": settings})
        api.ok("PATCH", "/api/v1/topics/trial", {"settings": settings | {"schemary.validation.action": "warn"}})
        own = "--dead-letter-user", "gateway", "--dead-letter-password", "gateway-password"
        with GatewayProcess(address, registry.url, *own, "--workers", 2) as gateway:
            yield cluster, gateway, api, address


def send(gateway, user, topic):
    """The error code for one bad record."""
    producer, codes = Producer({"bootstrap.servers": gateway.address, "client.id": "app", **signed_in(user)}), []
    producer.produce(topic, f"from {user}", on_delivery=lambda error, _: codes.append(error.code() if error else 0))
    assert producer.flush(30) == 0
    return codes[0]


def test_only_those_who_may_write_the_topic_are_counted_and_copied_under_the_brokers_name_for_them(world):
    cluster, gateway, api, _ = world
    denied, writers = KafkaError.TOPIC_AUTHORIZATION_FAILED, ("ann", "bob", "svc")
    for topic in ("orders", "trial"):
        for acks in (0, -1):
            with Wire(gateway.port) as unauthenticated:
                unauthenticated.send(produce_request({(topic, 0): batch(b"from nobody")}, acks=acks))
                assert unauthenticated.is_closed()
        assert send(gateway, "stranger", topic) == denied
        assert send(gateway, "reader", topic) == (87 if topic == "orders" else denied)
        assert {send(gateway, user, topic) for user in writers} == {87 if topic == "orders" else 0}

    def counted(topic):
        found = api.get(f"/api/v1/topics/{topic}/violations")
        return sorted((each["principal"], each["records"], each["refused"], each["deadLetters"]) for each in found)

    for topic, refused in (("orders", 1), ("trial", 0)):
        expected = [(user, 1, refused, 1) for user in writers]
        eventually(lambda topic=topic, expected=expected: counted(topic) == expected, f"the counts of {topic}")
    copies = read_messages(cluster.address, "dead")
    assert sorted((copy.value(), dict(copy.headers())["schemary.violation.principal"]) for copy in copies) == [
        (f"from {user}".encode(), user.encode()) for user in writers for _ in range(2)
    ]
    assert gateway.count("bad_records_total") == 6


def test_a_client_can_name_only_a_dead_letter_topic_that_it_may_write(world):
    _, gateway, api, _ = world
    admin = AdminClient({"bootstrap.servers": gateway.address, **signed_in("ann")})

    def name(target):
        entry = ConfigEntry(DEAD_LETTER_TOPIC, target, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", "other", incremental_configs=[entry])
        admin.incremental_alter_configs([resource])[resource].result(30)

    for closed in ("dead", "unknown", "future"):
        with pytest.raises(KafkaException, match=f"Only a client that may write {closed}"):
            name(closed)
    name("anns")
    assert api.get("/api/v1/topics/other")["settings"] == {DEAD_LETTER_TOPIC: "anns"}


def test_a_dead_letter_topic_that_is_closed_to_the_gateway_is_counted(world):
    _, gateway, api, _ = world
    api.ok("PATCH", "/api/v1/topics/anns", {"settings": ID_VALIDATION | {DEAD_LETTER_TOPIC: "other"}})
    assert send(gateway, "ann", "anns") == 87

    def error():
        return next((each["deadLetterError"] for each in api.get("/api/v1/topics/anns/violations")), None)

    assert eventually(error, "the failure").startswith("other: TOPIC_AUTHORIZATION_FAILED")


def test_a_gateway_whose_user_may_write_nothing_goes_on_and_needs_no_registry_of_ours(world, tmp_path):
    *_, api, address = world
    file = tmp_path / "topics.yaml"
    file.write_text(json.dumps({"topics": {"orders": ID_VALIDATION | {DEAD_LETTER_TOPIC: "dead"}}}))
    own = ["--dead-letter-user", "stranger", "--dead-letter-password", "stranger-password"]
    with GatewayProcess(address, api.url, *own, "--dead-letter-mechanism", "plain", "--topics-file", file) as gateway:
        for number in (1, 2):
            assert send(gateway, "ann", "orders") == 87
            eventually(lambda number=number: gateway.count("dead_letter_failures_total") == number, "the failure")
        assert "from client 'app' of principal 'ann'" in gateway.output()
        assert "authorization failed" in gateway.output(), gateway.output()
