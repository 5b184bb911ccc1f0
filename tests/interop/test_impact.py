"""On Apache Kafka, a full impact counts exactly the records that Confluent's Python deserializers reject."""

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from tests.support.impact import CHANGES, check_counts, check_each_record, connect, impact
from tests.support.kafka_clients import create_topic
from tests.support.services import eventually
from tests.support.usage import V1, V2, V3, delete_records, framed, produce


@pytest.fixture
def topic(api, kafka_brokers, name):
    connect(api, kafka_brokers, name)
    yield create_topic(kafka_brokers, partitions=3, name=name)
    api.ok("DELETE", f"/api/v1/connections/{name}")


@pytest.mark.parametrize("part", ["value", "key"])
@pytest.mark.parametrize("format", CHANGES)
def test_planted_records_are_counted_as_the_stock_deserializer_rejects_them(format, part, api, kafka_brokers, topic):
    check_counts(api, kafka_brokers, topic, format, part)


@pytest.mark.parametrize("format", CHANGES)
def test_each_damaged_record_is_judged_as_by_the_stock_deserializer(format, api, kafka_brokers, topic):
    check_each_record(api, kafka_brokers, topic, format, 5000)


def test_aborted_and_deleted_records_do_not_count_and_groups_come_from_kafka(api, kafka_brokers, topic):
    old, new = (api.register(f"{topic}-value", schema)["id"] for schema in (V1, V2))
    producer = Producer({"bootstrap.servers": kafka_brokers, "transactional.id": topic})
    producer.init_transactions(60)
    for value, end in ((framed(old, V1), "commit"), (framed(old, V1), "abort"), (framed(new, V2), "commit")):
        producer.begin_transaction()
        producer.produce(topic, value, partition=0)
        assert producer.flush(30) == 0
        getattr(producer, f"{end}_transaction")(30)
    consumer = Consumer({"bootstrap.servers": kafka_brokers, "group.id": "nightly"})
    consumer.commit(offsets=[TopicPartition(topic, 0, 0)], asynchronous=False)
    consumer.close()

    def counts():
        (read,) = impact(api, f"{topic}-value", V3, records="all", connection=topic)["topics"]
        return read["read"], read["unreadable"]

    eventually(lambda: counts() == (2, 1), "the commit")
    delete_records(kafka_brokers, topic, 0, 1)
    found = impact(api, f"{topic}-value", V3, connection=topic)
    assert (found["outcome"], found["unknownGroups"], counts()) == ("safe", ["nightly"], (1, 0))


def test_records_after_an_open_transaction_keep_a_full_reading_from_being_a_pass(api, kafka_brokers, topic):
    old, new = (api.register(f"{topic}-value", schema)["id"] for schema in (V1, V2))
    produce(kafka_brokers, topic, [framed(new, V2)] * 2)
    producer = Producer({"bootstrap.servers": kafka_brokers, "transactional.id": topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, framed(new, V2), partition=0)
    assert producer.flush(30) == 0
    produce(kafka_brokers, topic, [framed(old, V1)])

    def ask(records):
        return impact(api, f"{topic}-value", V3, records=records, connection=topic)

    found = ask("all")
    assert (found["outcome"], found["topics"][0]["read"]) == ("incomplete", 2)
    assert "open at partition 0, offset 2" in found["topics"][0]["problem"]
    assert "records sampled" in ask("sample")["summary"]
    producer.abort_transaction(30)
    eventually(lambda: ask("all")["outcome"] == "breaks", "the abort")
