"""The Kafka store on three brokers."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from confluent_kafka import ElectionType, TopicPartition

from schemary.store.errors import Conflict, Unavailable
from tests.support.apache_kafka import KafkaCluster
from tests.support.services import eventually
from tests.support.topics import Topic


def partition_of(topic):
    return topic.admin.list_topics(topic.name, 30).topics[topic.name].partitions[0]


def caught_up(node):
    with suppress(Unavailable):
        node.catch_up()
        return True
    return False


def a_new_topic_waits_for_every_replica(cluster, open_node):
    first, _, late = cluster.nodes
    topic = Topic(f"kafka://{first.address}/registry")
    late.stop()
    eventually(lambda: len(topic.admin.list_topics(timeout=30).brokers) == 2, "the broker to be missed")
    with pytest.raises(Unavailable, match=r"3 replicas.*2 up"):
        open_node(topic.url)
    assert topic.name not in topic.admin.list_topics(timeout=30).topics
    late.start()
    cluster.wait_until_ready()
    open_node(topic.url).close()
    assert (len(partition_of(topic).replicas), topic.setting("min.insync.replicas")) == (3, "2")


def a_topic_with_one_replica_is_reported(cluster, open_node, caplog):
    topic = Topic(f"kafka://{cluster.address}/single")
    topic.create()
    open_node(topic.url).close()
    assert "has one replica in a cluster of 3 brokers" in caplog.text


def nothing_is_lost_while_the_leader_moves(cluster, open_node):
    topic = Topic(f"kafka://{cluster.address}/registry")
    writer, acknowledged = open_node(topic.url), {}

    def crash_the_leader_and_hand_back():
        leader = partition_of(topic).leader
        cluster.nodes[leader - 1].stop()
        eventually(lambda: partition_of(topic).leader not in (leader, -1), "a new leader")
        cluster.nodes[leader - 1].start()
        eventually(lambda: len(partition_of(topic).isrs) == 3, "the old leader to catch up", seconds=150)

        def handed_back():
            topic.admin.elect_leaders(ElectionType.PREFERRED, [TopicPartition(topic.name, 0)]).result()
            return partition_of(topic).leader == leader

        eventually(handed_back, "the preferred leader")

    def write():
        """Every twentieth value is split."""
        record = {b"%f" % time.time(): b"x" * (1_500_000 if len(acknowledged) % 20 == 5 else 10)}
        with suppress(Unavailable, Conflict):
            writer.catch_up()
            writer.append(record)
            acknowledged.update(record)
            return True
        return False

    assert write()
    with ThreadPoolExecutor() as pool:
        moves = pool.submit(crash_the_leader_and_hand_back)
        while not moves.done():
            write()
            time.sleep(0.1)
        moves.result()
    eventually(write, "a write on the last leader")
    reader = open_node(topic.url)
    eventually(lambda: caught_up(reader), "a replay")
    assert [key for key, value in acknowledged.items() if reader.state.get(key) != value] == []
    assert {len(value) for value in reader.state.values()} <= {10, 1_500_000}
    # While there are brokers to say goodbye to.
    writer.close()
    reader.close()


@pytest.mark.timeout(480)
def test_the_store_through_a_clusters_life(open_node, caplog):
    """One test, since three brokers are slow to start."""
    with KafkaCluster(3) as cluster:
        a_new_topic_waits_for_every_replica(cluster, open_node)
        a_topic_with_one_replica_is_reported(cluster, open_node, caplog)
        nothing_is_lost_while_the_leader_moves(cluster, open_node)
