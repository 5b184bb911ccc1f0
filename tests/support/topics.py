"""A store's topic, as an operator's own tools see it."""

from contextlib import closing

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

from schemary.kafka.settings import parse_kafka_url
from tests.support.services import eventually


class Topic:
    def __init__(self, url):
        self.url = url
        settings, self.name = parse_kafka_url(url)
        self._config = {**settings.config(), "allow.auto.create.topics": False, "log_level": 0}
        self.admin = AdminClient(self._config)

    def create(self, settings=(), *, partitions=1):
        topic = NewTopic(self.name, partitions, 1, config={"cleanup.policy": "compact", **dict(settings)})
        self.admin.create_topics([topic])[self.name].result()
        eventually(self._exists, "the topic to appear")

    def replace(self, messages):
        self.admin.delete_topics([self.name])[self.name].result()
        eventually(lambda: not self._exists(), "the topic to go")
        self.create()
        self.produce(messages)

    def setting(self, name):
        resource = ConfigResource("topic", self.name)
        return self.admin.describe_configs([resource])[resource].result()[name].value

    def produce(self, messages):
        producer = Producer({**self._config, "max.in.flight": 1})
        producer.list_topics(self.name, 10)
        for key, value in messages:
            producer.produce(self.name, value, key, 0)
        assert producer.flush(30) == 0

    def messages(self):
        reading = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        found = []
        with closing(Consumer({**self._config, **reading, "fetch.wait.max.ms": 10})) as consumer:
            consumer.assign([TopicPartition(self.name, 0, 0)])
            while not (message := consumer.poll(30)).error():
                found.append((message.key(), message.value()))
        return found

    def compacted(self):
        """What a full compaction would leave."""
        return {key: value for key, value in dict(self.messages()).items() if value is not None}

    def _exists(self):
        return self.name in self.admin.list_topics(timeout=10).topics
