"""Three real Kafka clients behind one pair of functions each.

`send` puts each group of values in one batch on partition 0, and returns each group's error codes, 0 for success.
"""

import asyncio

import aiokafka
import confluent_kafka
import kafka
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.kafka import new_topic_name
from tests.support.services import eventually


def create_topic(address, config=None, partitions=1, name=None):
    name, admin = name or new_topic_name(), AdminClient({"bootstrap.servers": address})
    admin.create_topics([NewTopic(name, partitions, 1, config=config or {})])[name].result(30)

    def has_leaders():
        found = admin.list_topics(timeout=30).topics.get(name)
        return found and found.partitions and all(part.leader >= 0 for part in found.partitions.values())

    eventually(has_leaders, "the topic's leaders")
    return name


def read_all(address, topic, partitions=1, **config):
    return [message.value() for message in read_messages(address, topic, partitions, **config)]


def read_messages(address, topic, partitions=1, **config):
    """Those of each partition in turn, from the start to the end."""
    options = {"bootstrap.servers": address, "group.id": topic, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
    consumer = confluent_kafka.Consumer(options | {"enable.auto.commit": False} | config)
    consumer.assign([confluent_kafka.TopicPartition(topic, number, 0) for number in range(partitions)])
    values, ended = [[] for _ in range(partitions)], set()
    while len(ended) < partitions:
        message = consumer.poll(30)
        assert message is not None, "The topic's end never came."
        if message.error():
            assert message.error().code() == confluent_kafka.KafkaError._PARTITION_EOF, message.error()
            ended.add(message.partition())
        else:
            values[message.partition()].append(message)
    consumer.close()
    return [value for partition in values for value in partition]


class Librdkafka:
    refused = 87

    @staticmethod
    def send(address, groups, codec):
        config = {"bootstrap.servers": address, "compression.type": codec, "linger.ms": 10_000, "log_level": 0}
        producer, results = confluent_kafka.Producer(config), []
        for topic in {topic for topic, _ in groups}:
            producer.list_topics(topic, timeout=30)
        for topic, values in groups:
            results.append(codes := [])
            for value in values:
                producer.produce(
                    topic, value, partition=0, on_delivery=lambda error, _, to=codes: to.append(error and error.code())
                )
            assert producer.flush(30) == 0
        return [[code or 0 for code in codes] for codes in results]

    @staticmethod
    def receive(address, topic, count):
        options = {"bootstrap.servers": address, "group.id": topic, "auto.offset.reset": "earliest"}
        consumer = confluent_kafka.Consumer(options | {"fetch.wait.max.ms": 10})
        consumer.subscribe([topic])
        values = [message.value() for message in consumer.consume(count, 30)]
        consumer.commit(asynchronous=False)
        consumer.close()
        return values


class KafkaPython:
    refused = 87

    @staticmethod
    def send(address, groups, codec):
        # Its idempotent producer stops for good at INVALID_RECORD, whoever sends that.
        options = {"compression_type": None if codec == "none" else codec, "enable_idempotence": False}
        producer = kafka.KafkaProducer(bootstrap_servers=address, linger_ms=10_000, **options)
        results = []
        for topic, values in groups:
            futures = [producer.send(topic, value, partition=0) for value in values]
            producer.flush(30)
            results.append([_code(future.exception) for future in futures])
        producer.close()
        return results

    @staticmethod
    def receive(address, topic, count):
        consumer = kafka.KafkaConsumer(
            topic, bootstrap_servers=address, group_id=topic, auto_offset_reset="earliest", fetch_max_wait_ms=10
        )
        values = [next(consumer).value for _ in range(count)]
        consumer.close()
        return values


class Aiokafka:
    refused = aiokafka.errors.for_code(87).errno
    """It may know INVALID_RECORD only as an unknown error."""

    @staticmethod
    def send(address, groups, codec):
        async def send():
            compression, results = None if codec == "none" else codec, []
            async with aiokafka.AIOKafkaProducer(bootstrap_servers=address, compression_type=compression) as producer:
                for topic, values in groups:
                    builder = producer.create_batch()
                    for value in values:
                        builder.append(key=None, value=value, timestamp=None)
                    sent = await producer.send_batch(builder, topic, partition=0)
                    await asyncio.wait([sent])
                    results.append([_code(sent.exception())] * len(values))
            return results

        return asyncio.run(send())

    @staticmethod
    def receive(address, topic, count):
        async def receive():
            options = {"group_id": topic, "auto_offset_reset": "earliest", "fetch_max_wait_ms": 10}
            async with aiokafka.AIOKafkaConsumer(topic, bootstrap_servers=address, **options) as consumer:
                return [(await consumer.getone()).value for _ in range(count)]

        return asyncio.run(receive())


def _code(error):
    return 0 if error is None else getattr(error, "errno", -1)


CLIENTS = {"confluent-kafka": Librdkafka, "kafka-python": KafkaPython, "aiokafka": Aiokafka}
