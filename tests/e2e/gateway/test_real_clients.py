import itertools
import json
import socket

import pytest
from confluent_kafka import KafkaError, KafkaException, Producer

from tests.support.gateway import GatewayProcess, mock_cluster
from tests.support.kafka_clients import CLIENTS, create_topic, read_all
from tests.support.kafka_wire import CODECS
from tests.support.sample_records import PAYLOAD_VALIDATION, Sample
from tests.support.services import eventually

SUBJECTS = {"TopicNameStrategy": "{0}-value", "RecordNameStrategy": "{1}", "TopicRecordNameStrategy": "{0}-{1}"}
INVALID_RECORD = 87


@pytest.mark.parametrize("client", CLIENTS)
def test_good_records_arrive_and_bad_ones_do_not_for_each_strategy_format_and_codec(
    client, gateway, kafka_brokers, api, name
):
    cases = []
    for number, (strategy, format) in enumerate(itertools.product(SUBJECTS, ("AVRO", "PROTOBUF", "JSON"))):
        topic = create_topic(gateway.address, PAYLOAD_VALIDATION | {"redpanda.value.subject.name.strategy": strategy})
        ours, theirs = Sample(format, f"{name}_{number}"), Sample(format, f"{name}_{number}_other")
        id = ours.register(api, SUBJECTS[strategy].format(topic, ours.record_name))
        foreign = theirs.record(theirs.register(api, f"{topic}-elsewhere"))
        # Long enough that compressing is worth it, or some clients would not.
        good = [ours.record(id, letter * 300) for letter in "abc"]
        bad = [[b"plain text" * 30], [ours.record(2**30, "x" * 300)], [foreign], [good[0], b"oops", good[1]]]
        cases.append((topic, good, [*bad, [good[0][:-1]]]))

    for codec in CODECS:
        groups = [(topic, values) for topic, good, bad in cases for values in (*bad, good)]
        results = iter(CLIENTS[client].send(gateway.address, groups, codec))
        for _, good, bad in cases:
            for _ in bad:
                codes = next(results)
                assert CLIENTS[client].refused in codes, codec
                assert 0 not in codes, codec
            assert next(results) == [0] * len(good), codec

    for topic, good, _ in cases:
        assert read_all(kafka_brokers, topic) == good * len(CODECS)
    topic, good, _ = cases[0]
    assert CLIENTS[client].receive(gateway.address, topic, len(good) * len(CODECS)) == good * len(CODECS)


@pytest.mark.parametrize("killed", [False, True], ids=["steady", "killed midway"])
def test_an_idempotent_producer_lands_every_acknowledged_record_once_and_in_order(
    killed, kafka_brokers, api, orders, name
):
    create_topic(kafka_brokers, name=orders.topic)
    values = [b"bad %d" % n if n % 150 == 75 else Sample("AVRO", name).record(orders.id, str(n)) for n in range(1200)]
    acknowledged, errors = [], []

    def delivered(error, message):
        if error:
            errors.append(error.code())
        else:
            acknowledged.append(message.value())

    with GatewayProcess(kafka_brokers, api.url) as gateway:
        options = {"enable.idempotence": True, "max.in.flight": 5, "batch.num.messages": 10, "log_level": 0}
        backoff = {"retry.backoff.ms": 5, "retry.backoff.max.ms": 20, "reconnect.backoff.max.ms": 200}
        producer = Producer({"bootstrap.servers": gateway.address} | options | backoff)
        for value in values:
            producer.produce(orders.topic, value, on_delivery=delivered)
        if killed:
            while len(acknowledged) < 200:
                producer.poll(0.01)
            gateway.kill()
            assert len(acknowledged) + len(errors) < len(values)
            gateway.start()
        assert producer.flush(120) == 0

    assert set(errors) <= {INVALID_RECORD, KafkaError._INVALID_DIFFERENT_RECORD}
    assert 8 <= len(errors) <= 80
    assert read_all(kafka_brokers, orders.topic) == acknowledged == [v for v in values if v in set(acknowledged)]
    assert not any(value.startswith(b"bad") for value in acknowledged)


def test_a_refusal_aborts_its_transaction_and_a_later_one_commits(gateway, kafka_brokers, orders):
    create_topic(kafka_brokers, name=orders.topic)
    producer = Producer({"bootstrap.servers": gateway.address, "transactional.id": orders.topic, "log_level": 0})
    producer.init_transactions(60)

    def commit(*values):
        producer.begin_transaction()
        for value in values:
            producer.produce(orders.topic, value)
            producer.flush(30)
        try:
            return producer.commit_transaction(30)
        except KafkaException as failure:
            producer.abort_transaction(30)
            return failure.args[0].code()

    assert commit(orders.good + b"aborted", b"bad") == INVALID_RECORD
    # As after a broker's own refusal, librdkafka renews its sequence numbers only once the gap has been noticed.
    if commit(orders.good) == KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER:
        assert commit(orders.good) is None

    assert eventually(lambda: read_all(gateway.address, orders.topic), "the commit") == [orders.good]


def test_with_no_acknowledgements_good_records_still_pass_and_bad_ones_do_not(gateway, kafka_brokers, orders):
    create_topic(kafka_brokers, name=orders.topic)
    producer = Producer({"bootstrap.servers": gateway.address, "acks": 0, "batch.num.messages": 1})
    for value in (orders.good, b"bad", orders.good + b"last"):
        producer.produce(orders.topic, value)
    producer.flush(30)

    eventually(lambda: orders.good + b"last" in read_all(kafka_brokers, orders.topic), "the last record")
    assert read_all(kafka_brokers, orders.topic) == [orders.good, orders.good + b"last"]


def test_on_three_brokers_no_client_connects_to_one_directly(api, name, monkeypatch):
    ports = set()
    for method in ("connect", "connect_ex"):
        real = getattr(socket.socket, method)
        monkeypatch.setattr(socket.socket, method, lambda self, to, real=real: ports.add(to[1]) or real(self, to))

    def note_brokers(statistics):
        brokers = json.loads(statistics)["brokers"].values()
        ports.update(int(broker["nodename"].rpartition(":")[2]) for broker in brokers if broker["nodename"])

    with mock_cluster(3) as brokers, GatewayProcess(brokers, api.url, "--workers", 2) as gateway:
        ours = {gateway.port, *map(gateway.port_of, (1, 2, 3))}
        watch = {"stats_cb": note_brokers, "statistics.interval.ms": 10}
        scout = Producer({"bootstrap.servers": gateway.address, "log_level": 0})
        # The mock gives a new topic four partitions, with leaders of its own choosing.
        for topic in (f"{name}-{number}" for number in range(100)):
            partitions = scout.list_topics(topic, timeout=30).topics[topic].partitions
            if {partition.leader for partition in partitions.values()} == {1, 2, 3}:
                break
        good = Sample("AVRO", name).record(Sample("AVRO", name).register(api, f"{topic}-value"))
        api.ok("PATCH", f"/api/v1/topics/{topic}", {"settings": PAYLOAD_VALIDATION})
        ports.clear()
        producer, codes = Producer({"bootstrap.servers": gateway.address, "log_level": 0} | watch), []
        for value, number in itertools.product((good, b"bad"), partitions):
            producer.produce(topic, value, partition=number, on_delivery=lambda error, _: codes.append(error))
            producer.flush(30)
        producer.poll(0.1)
        assert [error and error.code() for error in codes] == [None] * 4 + [INVALID_RECORD] * 4
        assert read_all(gateway.address, topic, len(partitions), **watch) == [good] * 4
        assert ports | {gateway.port} == ours

        for client in ("kafka-python", "aiokafka"):
            groups = [(topic, [good]), (topic, [b"bad"])]
            assert CLIENTS[client].send(gateway.address, groups, "none") == [[0], [CLIENTS[client].refused]]
        assert ports <= ours
        assert gateway.count("refusals_total", topic=topic, reason="framing") == 6
