"""`produce` and `consume` with encryption, beside Confluent's Python client, its local KMS and a real Vault."""

import json
from base64 import b64decode
from itertools import cycle, product
from typing import NamedTuple

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.cli import Cli
from tests.support.contracts import LOCAL_SECRET, SCHEMAS, SECRETS, Confluent, encrypting, person, rule
from tests.support.services import eventually
from tests.support.stub import Stub

KEKS = "/dek-registry/v1/keks"


class Case(NamedTuple):
    topic: str
    format: str
    payload: bool
    kms: str
    algorithm: str
    rotated: bool


@pytest.fixture
def cli(tmp_path, api, kafka_brokers):
    cli = Cli(tmp_path, api.url, kafka_brokers)
    cli.env = {name: value for name, value in cli.env.items() if not name.startswith(("VAULT_", "LOCAL_SECRET"))}
    return cli


def create(brokers, *topics):
    admin = AdminClient({"bootstrap.servers": brokers})
    for created in admin.create_topics([NewTopic(topic, 1, 1) for topic in topics]).values():
        created.result()
    eventually(lambda: admin.list_topics(timeout=10).topics.keys() >= {*topics}, "the topics to appear")


def consumed(cli, topics, *flags, form="%v", **options):
    """The run, and each topic's records."""
    done = cli("topic", "consume", *topics, "-o", ":end", "-f", rf"%t {form}\n", *flags, **options)
    records = {topic: [] for topic in topics}
    for line in done.out.split("\n")[:-1]:
        topic, text = line.split(" ", 1)
        records[topic].append(json.loads(text) if form == "%v" else text)
    return done, records


def test_confluents_client_and_ours_read_each_others_secrets(cli, api, kafka_brokers, vault, name):
    algorithms = cycle(["AES128_GCM", "AES256_GCM", "AES256_SIV", "AES256_GCM", "AES256_SIV"])
    kinds = product(SCHEMAS, (False, True), ("local", "vault", "shared"), (False, True))
    cases = [Case(f"{name}-{at}", *kind[:3], next(algorithms), kind[3]) for at, kind in enumerate(kinds)]
    kms = {
        "local": {"kms.type": "local-kms", "kms.key.id": "unused"},
        "vault": {"kms.type": "hcvault", "kms.key.id": vault.new_key()},
        "shared": {},
    }
    shared = {"kmsType": "hcvault", "kmsKeyId": vault.new_key(), "kmsProps": {"token.id": vault.token}, "shared": True}
    api.ok("POST", KEKS, {"name": f"{name}-shared"} | shared)
    for case in cases:
        params = kms[case.kms] | {"dek.algorithm": case.algorithm, "dek.expiry.days": str(int(case.rotated))}
        rules = encrypting(f"{name}-{case.kms}", payload=case.payload, params=params)
        api.register(f"{case.topic}-value", **SCHEMAS[case.format], ruleSet=rules)
    topics = [case.topic for case in cases]
    create(kafka_brokers, *topics)
    credentials = {"LOCAL_SECRET": LOCAL_SECRET} | vault.env
    producer = Producer({"bootstrap.servers": kafka_brokers})

    def ours(some):
        lines = "".join(f"{case.topic} {json.dumps(person(case.format))}\n" for case in some)
        cli("topic", "produce", "--schema-id", "topic", "-f", r"%t %v\n", input=lines, env=credentials)

    def theirs(some, days):
        client = Confluent(api.url, days=days, **{"token.id": vault.token})
        for case in some:
            producer.produce(case.topic, client.write(case.format, case.topic, person(case.format)))
        assert producer.flush(30) == 0
        return client

    # Each side makes half of the first DEKs. Confluent's then finds them expired, and ours follows to the new version.
    ours(case for at, case in enumerate(cases) if at % 4 < 2)
    theirs((case for at, case in enumerate(cases) if at % 4 >= 2), days=0)
    client = theirs(cases, days=2)
    ours(cases)

    _, stored = consumed(cli, topics, form="%v{base64}")
    _, decrypted = consumed(cli, topics, "--use-schema-registry", env=credentials)
    keyless, marked = consumed(cli, topics, "--use-schema-registry", code=1)
    for case in cases:
        records = [b64decode(text) for text in stored[case.topic]]
        assert not any(secret in data for data in records for secret in SECRETS), case
        assert [client.read(case.format, case.topic, data) for data in records] == [person(case.format)] * 3, case
        assert decrypted[case.topic] == [person(case.format)] * 3, case
        if case.kms == "shared":
            assert marked[case.topic] == decrypted[case.topic], case
            continue
        hidden = [value if case.payload else value["cards"][0]["number"] for value in marked[case.topic]]
        ciphertexts = [b64decode(value["$encrypted"]) for value in hidden]
        if case.rotated:
            first, second, third = (int.from_bytes(data[:5]) for data in ciphertexts)
            assert 1 == first < second <= third, case
        elif not case.payload:
            assert len(set(ciphertexts)) == (1 if case.algorithm == "AES256_SIV" else 3), case
    assert "ssn was not decrypted" in keyless.err
    assert "LOCAL_SECRET" in keyless.err
    assert "VAULT_TOKEN" in keyless.err
    assert "not decrypted, or failed a rule: 72." in keyless.err


def test_a_token_goes_to_no_vault_but_the_users_and_nothing_is_written_in_the_clear(cli, api, kafka_brokers, name):
    with Stub(lambda request: {}) as stranger:
        params = {"kms.type": "hcvault", "kms.key.id": f"{stranger.url}/transit/keys/k"}
        api.register(f"{name}-value", **SCHEMAS["AVRO"], ruleSet=encrypting(name, params=params, onFailure="NONE"))
        create(kafka_brokers, name)
        mine = {"VAULT_ADDR": api.url, "VAULT_TOKEN": "mine"}
        refused = cli(
            "topic", "produce", name, "--schema-id", "topic", input=json.dumps(person("AVRO")), env=mine, code=1
        )
        assert "VAULT_ADDR" in refused.err
        assert stranger.requests == []
    assert consumed(cli, [name])[1] == {name: []}


def test_a_refused_line_is_copied_to_the_dead_letter_topic_without_its_secrets(cli, api, kafka_brokers, name):
    rules = encrypting(name, params={"kms.type": "local-kms", "kms.key.id": "unused"})
    adult = rule(
        "CEL", "message.age >= 18", "CONDITION", "WRITE", onFailure="DLQ", params={"dlq.topic": f"{name}-dead"}
    )
    api.register(f"{name}-value", **SCHEMAS["PROTOBUF"], ruleSet={"domainRules": [adult, *rules["domainRules"]]})
    create(kafka_brokers, name, f"{name}-dead")
    lines = "".join(json.dumps(person("PROTOBUF", age=age)) + "\n" for age in (3, 36))
    env = {"LOCAL_SECRET": LOCAL_SECRET}
    done = cli("topic", "produce", name, "--schema-id", "topic", "-k", "ada", input=lines, env=env, code=1)
    assert "line 1: the rule cel (CEL) failed: message.age >= 18 does not hold" in done.err
    assert done.out.count("Produced") == 1

    copy = cli("topic", "consume", f"{name}-dead", "-o", ":end").json
    gone = "<REDACTED>"
    assert json.loads(copy["value"]) == person("PROTOBUF", age=3, ssn=gone, photo=gone, cards=[{"number": gone}])
    assert copy["key"] == "ada"
    assert {"key": "__rule.name", "value": "cel"} in copy["headers"]

    (stored,) = consumed(cli, [name], "--use-schema-registry", "--skip-rules", env=env)[1][name]
    assert len(b64decode(stored["ssn"])) == len(SECRETS[0]) + 28

    older = rule("JSONATA", "$merge([$, {'age': age + 1}])", mode="UPGRADE")
    api.register(f"{name}-value", **SCHEMAS["PROTOBUF"], ruleSet=rules | {"migrationRules": [older]})
    latest = consumed(cli, [name], "--use-schema-registry", "--reader-version", "latest", env=env)[1]
    assert latest == {name: [person("PROTOBUF", age=37)]}
