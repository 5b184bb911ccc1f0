from contextlib import suppress

from schemary.store.errors import Unavailable
from tests.support.apache_kafka import KafkaCluster
from tests.support.services import eventually
from tests.support.topics import Topic


def test_the_store_loses_nothing_when_its_leader_dies(open_node):
    with KafkaCluster(3, {"default.replication.factor": 3}) as cluster:
        topic = Topic(f"kafka://{cluster.address}/registry")
        node = open_node(topic.url)
        node.append({b"before": b"1"})

        def partition():
            return topic.admin.list_topics(topic.name, 30).topics[topic.name].partitions[0]

        assert len(partition().replicas) == 3
        leader = partition().leader
        cluster.nodes[leader - 1].stop()
        eventually(lambda: partition().leader not in (leader, -1), "a new leader")

        def catch_up():
            with suppress(Unavailable):
                return node.catch_up()

        assert eventually(catch_up, "the node to find the new leader", seconds=30) == {b"before": b"1"}
        node.append({b"after": b"2"})
        reader = open_node(topic.url)
        assert reader.catch_up() == {b"before": b"1", b"after": b"2"}
        # While there are brokers to say goodbye to.
        node.close()
        reader.close()
