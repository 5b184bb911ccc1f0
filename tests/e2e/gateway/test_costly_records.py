import json
import select

import pytest

from tests.support.kafka_wire import Wire, batch, outcomes, produce_request
from tests.support.sample_records import PAYLOAD_VALIDATION, prefix

SLOW = {
    "backtracking": ({"items": {"not": {"pattern": r"^(a|aa)+\1b"}}}, json.dumps(["a" * 20] * 1000)),
    "division": ({"items": {"not": {"multipleOf": 0.3}}}, "[" + ",".join(["1e9999"] * 300) + "]"),
    "large": ({"items": {"minimum": 1.5}}, "[" + ",".join(["1e9999"] * 10_000) + "]"),
}


@pytest.fixture
def framed(api, name):
    def register(schema):
        id = api.register(f"{name}-value", json.dumps(schema | {"title": name}), schemaType="JSON")["id"]
        api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": PAYLOAD_VALIDATION})
        return lambda text: prefix(id) + text.encode()

    return register


@pytest.mark.parametrize("kind", SLOW)
def test_a_record_that_is_slow_to_validate_holds_up_no_other_client(kind, framed, proxy, name):
    schema, text = SLOW[kind]
    record = framed(schema)
    with Wire(proxy.port) as slow, Wire(proxy.port) as other:
        assert slow.produce(name, batch(record("[]"))).error_code == 0
        slow.send(request := produce_request({(name, 0): batch(record(text))}))
        served = 0
        while served < 20 and not select.select([slow.socket], [], [], 0)[0]:
            served += len(other.brokers())

        assert served == 20
        assert outcomes(slow.receive(request))[name, 0].error_code == 0


def test_the_first_bad_record_is_named_wherever_it_was_validated(framed, proxy, name):
    record = framed({"type": "string"})
    small, large = record('"a"'), record(json.dumps("a" * 600_000))

    def culprit(*values):
        with Wire(proxy.port) as wire:
            return [error.batch_index for error in wire.produce(name, batch(*values)).record_errors]

    assert culprit(small, large, large, large, small) == []
    assert culprit(small, large[:-1], small[:-1]) == [1]
    assert culprit(large, small[:-1], large[:-1]) == [1]
    assert culprit(large, large, small, large[:-1]) == [3]
