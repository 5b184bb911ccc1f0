"""Whoever opens a client, an outage has one wording, and librdkafka prints nothing of its own."""

import asyncio
from contextlib import closing

import pytest
from confluent_kafka import KafkaException, Producer

from schemary.errors import SchemaryError
from schemary.kafka.clients import Cluster, ConnectedClient
from schemary.kafka.settings import parse_kafka_url
from schemary.store.kafka import partition
from schemary.store.kafka.store import KafkaStore
from schemary.testing import free_port
from schemary.transfer.migration import kafka as migration
from tests.support.certificates import Authority


def command(brokers):
    ConnectedClient(Producer, {"bootstrap.servers": brokers})


def store(brokers):
    asyncio.run(KafkaStore(f"kafka://{brokers}/t").exists())


def migrate(brokers):
    with closing(migration.TopicSource({"bootstrap.servers": brokers}, "t")) as source:
        source.read()


@pytest.mark.parametrize("use", [command, store, migrate])
def test_an_outage_gives_its_cause_in_the_same_words(use, monkeypatch, capfd):
    monkeypatch.setattr(partition, "ANSWER_SECONDS", 0.5)
    monkeypatch.setattr(migration, "_ANSWER_SECONDS", 0.5)
    brokers = f"127.0.0.1:{free_port()}"
    with pytest.raises(SchemaryError, match=rf"(\(|/t: )Connect to ipv4#{brokers} failed: Connection refused\)?\.$"):
        use(brokers)
    assert capfd.readouterr().err == ""


def test_the_token_endpoints_ca_reaches_librdkafka(tmp_path):
    oidc = f"sasl.oauthbearer.method=oidc&sasl.oauthbearer.token.endpoint.url=https://127.0.0.1:{free_port()}"
    client = "sasl.oauthbearer.client.id=me&sasl.oauthbearer.client.secret=x&sasl.mechanism=OAUTHBEARER"
    url = f"kafka://127.0.0.1:{free_port()}?{oidc}&{client}&https.ca.location={Authority(tmp_path).cert}"
    Cluster(parse_kafka_url(url)[0].config()).open(Producer)
    with pytest.raises(KafkaException, match=r"https\.ca\.location.*mutually exclusive"):
        Cluster(parse_kafka_url(f"{url}&https.ca.pem=x")[0].config()).open(Producer)
