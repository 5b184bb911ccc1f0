from contextlib import nullcontext
from email.utils import formatdate
from time import time
from types import SimpleNamespace

import pytest

from schemary.client.errors import Unavailable
from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.outgoing import retries
from schemary.outgoing.messages import Reply
from schemary.outgoing.retries import RetryPolicy
from tests.support.stub import Stub


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(retries, "time", SimpleNamespace(sleep=waits.append, time=time))
    return waits


def client(*stubs):
    return RegistryClient(HttpTransport([stub.address for stub in stubs], retry=RetryPolicy(seconds=60)))


def refusing(status, retry_after, times=1):
    replies = iter([(status, {}, {} if retry_after is None else {"retry-after": retry_after})] * times)
    return Stub(lambda _: next(replies, [1]))


@pytest.mark.parametrize("status", [429, 503])
def test_a_read_waits_as_long_as_it_is_told(status, waits):
    with refusing(status, 7, times=2) as stub:
        assert client(stub).versions("a") == [1]
    assert waits == [7, 7]


@pytest.mark.parametrize(
    ("date", "seconds"),
    [
        ("Sun, 06 Nov 1994 08:49:49 GMT", 12),
        ("Sunday, 06-Nov-94 08:49:49 GMT", 12),
        ("Sun Nov  6 08:49:49 1994", 12),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
    ],
)
def test_a_date_counts_from_the_servers_clock(date, seconds, waits):
    replies = iter(
        [Reply(503, {"retry-after": date, "date": "Sun, 06 Nov 1994 08:49:37 GMT"}, b""), Reply(200, {}, b"")]
    )
    assert RetryPolicy(60).run(replies.__next__, repeatable=True).status == 200
    assert waits == [seconds]


def test_a_date_is_understood_over_http(waits):
    with refusing(429, formatdate(time() + 50, usegmt=True)) as stub:
        assert client(stub).versions("a") == [1]
    assert 30 < waits[0] <= 50


@pytest.mark.parametrize(("status", "sent"), [(429, 2), (503, 1)])
def test_a_delete_is_repeated_only_if_it_was_turned_away_unread(status, sent):
    with refusing(status, 1) as stub, pytest.raises(Unavailable) if sent == 1 else nullcontext():
        client(stub).delete_subject("a")
    assert len(stub.requests) == sent


@pytest.mark.parametrize(
    ("status", "retry_after", "expected"),
    [
        (429, 0, [0] * 5),
        (503, 25, [25, 25]),
        (503, 60, [60]),
        (429, 61, []),
        (429, "9" * 400, []),
        (429, None, [0.5, 1, 2, 4, 8]),
        (429, "-1", [0.5, 1, 2, 4, 8]),
        (503, None, []),
        (503, "nan", []),
        (503, "Sun, 06 Nov 99999999999 08:49:49 GMT", []),
        (500, 1, []),
    ],
    ids=lambda value: str(value)[:12],
)
def test_retries_are_bounded_in_count_and_time(status, retry_after, expected, waits):
    with refusing(status, retry_after, times=99) as stub, pytest.raises(Unavailable):
        client(stub).versions("a")
    assert (waits, len(stub.requests)) == (expected, len(expected) + 1)


def test_another_host_is_tried_before_any_wait(waits):
    with refusing(503, 5) as sick, Stub(lambda _: [2]) as well:
        assert client(sick, well).versions("a") == [2]
    assert waits == []


def test_the_wait_that_one_host_asks_for_is_kept_when_the_others_are_down(waits):
    with refusing(503, 5) as busy, refusing(502, None, times=99) as down:
        assert client(busy, down).versions("a") == [1]
    assert waits == [5]


def test_a_caller_with_its_own_pace_gets_the_refusal_at_once():
    with refusing(429, 0) as stub, pytest.raises(Unavailable):
        RegistryClient(HttpTransport(stub.address)).versions("a")
    assert len(stub.requests) == 1
