import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

from schemary.api.confluent import ConfigBody
from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from tests.support.security import Receiver
from tests.support.services import eventually
from tests.support.stub import Stub


def test_there_may_be_100_webhooks(empty_api):
    with Receiver() as receiver:
        hooks = [{"name": f"h{number}", "url": receiver.url, "actions": ["version."]} for number in range(101)]
        *made, refused = (empty_api.send("POST", "/api/v1/webhooks", hook) for hook in hooks)
    assert all(answer.status < 300 for answer in made)
    assert (refused.status, refused.json["message"]) == (409, "There are 100 webhooks, which is the limit")


def test_each_retry_waits_twice_as_long_and_a_success_clears_the_failures(empty_api):
    times = []

    def answer(request):
        times.append(time.time())
        return (500, {}) if len(times) == 1 else (307, {}, {"location": "/moved"}) if len(times) == 2 else {}

    with Stub(answer) as receiver:
        empty_api.ok("POST", "/api/v1/webhooks", {"name": "h", "url": receiver.url, "actions": ["version."]})
        empty_api.register("s", '"int"')
        eventually(lambda: len(times) == 3, "the third try")
        eventually(lambda: not empty_api.get("/api/v1/webhooks")[0].get("failures"), "the outcome")

    assert len({(request["path"], request["headers"]["webhook-id"]) for request in receiver.requests}) == 1
    first, second = (later - earlier for earlier, later in pairwise(times))
    assert first > 0.99
    assert second > 1.99


def test_a_backlog_longer_than_one_round_arrives_whole_and_in_order(empty_api):
    wanted = [f"wanted-{number}" for number in range(4)]
    with Receiver(refusals=99) as receiver, RegistryClient(HttpTransport(empty_api.url)) as registry:
        empty_api.ok("POST", "/api/v1/webhooks", {"name": "h", "url": receiver.url, "subject_prefix": "wanted"})
        change = partial(registry.set_config, config=ConfigBody(compatibility="NONE"))
        with ThreadPoolExecutor(32) as pool:
            for subject in wanted:
                change(subject)
                list(pool.map(change, (f"after-{subject}-{number}" for number in range(700))))
        receiver.refusals = 0
        eventually(lambda: len(receiver.received) >= len(wanted), "the backlog")
    assert [event["subject"] for event in receiver.events] == wanted
