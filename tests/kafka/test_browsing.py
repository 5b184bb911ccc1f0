from contextlib import closing

import pytest

from schemary.kafka import browsing
from schemary.kafka.browsing import Scan
from schemary.kafka.consuming import Reader
from tests.support.topics import Topic

COUNT = 40


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("exhausted", [None, ("SECONDS", 0), ("MAX_BYTES", 1000)])
def test_a_page_that_meets_a_limit_says_so_and_the_next_goes_on_from_there(
    exhausted, backward, kafka_url, kafka_brokers, monkeypatch
):
    if exhausted:
        monkeypatch.setattr(browsing, *exhausted)
    topic = Topic(kafka_url)
    topic.create()
    topic.produce((b"%d" % number, b"") for number in range(COUNT))
    reader, pages = Reader({"bootstrap.servers": kafka_brokers, "fetch.wait.max.ms": 10}, ends=True), []
    starts = {(topic.name, 0): COUNT if backward else 0}
    with closing(reader.kafka.client):
        while starts:
            pages.append(Scan(reader, 100, lambda some: [True] * len(some), backward=backward).page(starts))
            starts = pages[-1].rest

    assert [page.cut_short for page in pages] == ([True, True, False] if exhausted else [False])
    offsets = [message.offset() for page in pages for message in page.messages]
    assert offsets == sorted(range(COUNT), reverse=backward)
