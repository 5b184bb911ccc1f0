import time
from contextlib import suppress

import pytest

from schemary.store.errors import PositionLost, TooLarge, Unavailable, Unusable
from schemary.store.kafka import messages
from schemary.store.kafka.messages import FENCE, HEADER, PUT
from tests.support.services import eventually
from tests.support.topics import Topic


@pytest.fixture
def topic(kafka_url):
    return Topic(kafka_url)


def test_the_topic_is_created_compacted_with_one_partition(open_node, topic):
    open_node(topic.url)
    assert len(topic.admin.list_topics(topic.name, 10).topics[topic.name].partitions) == 1
    assert topic.setting("cleanup.policy") == "compact"


@pytest.mark.parametrize(
    ("partitions", "settings", "need"),
    [
        (2, {}, "one partition"),
        (1, {"cleanup.policy": "delete"}, "cleanup.policy=compact"),
        (1, {"cleanup.policy": "compact,delete"}, "cleanup.policy=compact"),
        (1, {"unclean.leader.election.enable": "true"}, "unclean"),
        (1, {"delete.retention.ms": "59999"}, "delete.retention.ms"),
    ],
)
def test_a_topic_that_could_lose_data_is_refused_unwritten(open_node, topic, partitions, settings, need):
    topic.create(settings, partitions=partitions)
    with pytest.raises(Unusable, match=need):
        open_node(topic.url)
    assert topic.messages() == []


def test_a_topic_may_keep_deletes_for_as_little_as_a_minute(open_node, topic):
    topic.create({"delete.retention.ms": "60000"})
    open_node(topic.url).append({b"a": b"1"})
    assert open_node(topic.url).catch_up() == {b"a": b"1"}


def test_another_products_topic_is_refused_and_left_alone(open_node, topic):
    theirs = [(b'{"keytype":"NOOP","magic":0}', None)]
    topic.create()
    topic.produce(theirs)
    with pytest.raises(Unusable, match=r"another topic.*schemary migrate"):
        open_node(topic.url)
    assert topic.messages() == theirs


def test_stray_messages_and_late_writes_count_for_nothing(open_node, topic):
    node = open_node(topic.url)
    node.append({b"a": b"winner"})
    late = messages.Commit(node.position, [(b"a", b"loser"), (b"a", None)], [b"lost"], largest=1000).at(1)
    topic.produce([(b"stray", b"text"), *late])
    node.append({b"b": b"2"})
    node.maintain()
    assert (node.journal(), open_node(topic.url).catch_up()) == ([], {b"a": b"winner", b"b": b"2"})
    assert not any(b"loser" in value for value in topic.compacted().values())


def test_a_key_over_the_topics_limit_is_refused_whole(open_node, topic):
    topic.create({"max.message.bytes": "20000"})
    node = open_node(topic.url)
    with pytest.raises(TooLarge, match=r"max\.message\.bytes is 20,000"):
        node.append({b"small": b"1", b"x" * 20_000: b"large"})
    fitting = {b"%d" % number: b"x" * 19_400 for number in range(5)}
    node.append(fitting)
    assert open_node(topic.url).catch_up() == fitting


def test_tombstones_leave_compaction_only_the_state(open_node, topic):
    node = open_node(topic.url)
    for number in range(20):
        node.append({b"counter": b"%d" % number, b"gone": b"secret"})
    node.append({b"gone": None, b"kept": b"1"})
    node.maintain()
    assert sorted(key[messages.HEADER.size :] for key in topic.compacted()) == [b"", b"counter", b"kept"]
    swept = topic.messages()
    open_node(topic.url).maintain()
    assert topic.messages() == swept


def test_a_write_after_the_last_tombstone_lets_its_segment_close(open_node, topic):
    topic.create({"segment.ms": "50"})
    node = open_node(topic.url)
    node.append([(b"a", b"secret"), (b"a", b"2")])
    node.maintain()
    for _ in range(2):
        time.sleep(0.1)
        node.maintain()
    # Judged from the end, since the broker may have compacted the start by now.
    assert [(HEADER.unpack_from(key)[2], value) for key, value in topic.messages()[-2:]] == [(PUT, None), (FENCE, None)]


@pytest.mark.parametrize("regrown", [0, 1, 5])
def test_a_restore_is_noticed_however_far_the_log_has_grown_back(open_node, topic, regrown):
    away = open_node(topic.url)
    away.append({b"a": b"1"})
    backup = topic.messages()
    away.append({b"b": b"lost"})
    topic.replace(backup)
    busy = open_node(topic.url)
    busy.catch_up()
    for number in range(regrown):
        busy.append({b"c": b"%d" % number})

    def keep_reading():
        for _ in range(5):
            with suppress(Unavailable):
                away.catch_up()
            away.run(away.store.wait(away.position, 1))

    with pytest.raises(PositionLost):
        keep_reading()
    assert away.reload() == busy.state


def test_a_copy_with_shifted_offsets_is_refused(open_node, topic):
    node = open_node(topic.url)
    for number in range(3):
        node.append({b"counter": b"%d" % number, b"%d" % number: b"schema"})
    node.maintain()
    node.close()
    topic.replace(list(topic.compacted().items()))
    with pytest.raises(Unusable, match="offsets have shifted"):
        open_node(topic.url).catch_up()


def test_a_newer_format_stops_a_node_for_good(open_node, topic):
    node = open_node(topic.url)
    node.append({b"a": b"1"})
    topic.produce([(messages.HEADER.pack(messages.MAGIC, 3, messages.PUT, 1, 2), b"")])
    for attempt in (node.catch_up, node.catch_up, lambda: node.append({b"b": b"2"})):
        with pytest.raises(Unusable, match="Upgrade Schemary"):
            attempt()


def test_after_the_brokers_compaction_erased_text_is_gone_and_a_node_that_was_away_reloads(open_node, topic):
    topic.create({"segment.ms": "100", "max.compaction.lag.ms": "100", "min.cleanable.dirty.ratio": "0"})
    away, busy = open_node(topic.url), open_node(topic.url)
    away.append({b"gone": b"secret", b"kept": b"old secret"}, [b"entry"])
    away.close()
    busy.catch_up()
    busy.append({b"gone": None})
    busy.append({b"kept": b"new"})

    def compacted():
        busy.maintain()
        return not any(b"secret" in (value or b"") for _, value in topic.messages())

    eventually(compacted, "the broker to compact", seconds=120)
    away.run(away.store.open())
    with pytest.raises(PositionLost):
        away.catch_up()
    assert away.reload() == busy.catch_up() == {b"kept": b"new"}
    away.append({b"more": b"1"})
    assert busy.catch_up() == away.state
    assert [entry.value for entry in away.journal()] == [b"entry"]
