import asyncio
from types import SimpleNamespace

import pytest

from schemary.gateway.proxy.wire import Malformed
from schemary.gateway.validation.accepted_ids import RecentIds
from schemary.gateway.validation.batches import runs_of_records
from schemary.gateway.validation.policy import Validation
from schemary.gateway.validation.record_checks import BatchCheck
from schemary.model.topics import part_settings
from tests.support.kafka_wire import batch
from tests.support.sample_records import ID_VALIDATION, prefix


def first_fault(data, cached=None, *, warns_only=False):
    validation = Validation("orders", "value", ".", part_settings(ID_VALIDATION, "value"), (), warns_only, frozenset())
    catalog = SimpleNamespace(cached=cached, recent_ids=RecentIds(SimpleNamespace(as_of=0)))
    return asyncio.run(BatchCheck(catalog, validation, 0).first_fault(runs_of_records(bytes(data), "orders")))


def test_an_error_of_the_gateways_own_is_not_taken_for_a_malformed_batch():
    with pytest.raises(KeyError):
        first_fault(batch(prefix(1) + b"x"), lambda id: {}[id])


def test_a_batch_that_ends_within_a_record_is_malformed_even_after_a_warning():
    assert first_fault(batch(None, b"bad", b"worse"), warns_only=True).record == 1
    with pytest.raises(Malformed, match="a batch for orders cannot be read"):
        first_fault(batch(None, b"bad", b"worse")[:-3], warns_only=True)
