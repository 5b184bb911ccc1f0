"""Whoever opens a client, an outage has one wording, and librdkafka prints nothing of its own."""

import asyncio
from contextlib import closing

import pytest
from confluent_kafka import Producer

from schemary.errors import SchemaryError
from schemary.kafka.clients import ConnectedClient
from schemary.store.kafka import partition
from schemary.store.kafka.store import KafkaStore
from schemary.testing import free_port
from schemary.transfer.migration import kafka as migration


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
