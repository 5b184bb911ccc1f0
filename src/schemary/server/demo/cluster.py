"""The demo's topics, on the mock cluster that librdkafka runs on loopback. Needs the `kafka` extra."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from random import Random
from typing import Any

from schemary.kafka.clients import TIMEOUT, start_mock_cluster
from schemary.records.encoding import Encoder
from schemary.records.record_schema import RecordSchema

SUBJECTS = ("orders-key", "orders-value", "parcels-value", "payments-value", "page-views-value")
_ORDERS, _SECONDS_APART = 960, 90
_CITIES = (("Lisbon", "PT"), ("Lyon", "FR"), ("Leipzig", "DE"), ("Utrecht", "NL"), ("Bologna", "IT"))
_PRICES = {"kettle": 3900, "lamp": 5450, "notebook": 650, "backpack": 7900, "mug": 1200}

Record = tuple[str, bytes | None, bytes]
"""A topic, a key and a value."""


@contextmanager
def running(schemas: Mapping[str, Sequence[RecordSchema]]) -> Iterator[str]:
    """Gives the broker's address. `schemas` has each version of each of `SUBJECTS`."""
    producer = start_mock_cluster()
    encoders = {
        subject: [Encoder(schema, "value", message=next(iter(schema.messages), None)) for schema in versions]
        for subject, versions in schemas.items()
    }
    chance, now = Random(0), time.time()
    for number in range(_ORDERS):
        at = now - (_ORDERS - number) * _SECONDS_APART + chance.uniform(0, 80)
        for topic, key, value in _records(encoders, chance, number, datetime.fromtimestamp(at, UTC)):
            producer.produce(topic, value, key, timestamp=int(at * 1000), headers=[("source", b"storefront")])
    producer.flush(TIMEOUT)
    (broker,) = producer.list_topics(timeout=TIMEOUT).brokers.values()
    yield f"{broker.host}:{broker.port}"


def _records(encoders: Mapping[str, list[Encoder]], chance: Random, number: int, at: datetime) -> Iterator[Record]:
    """One order, and what comes with it."""
    id, (city, country), when = f"A-{10_400 + number}", chance.choice(_CITIES), at.isoformat(timespec="milliseconds")
    quantities = {sku: chance.randint(1, 3) for sku in chance.sample(sorted(_PRICES), chance.randint(1, 3))}
    total = {"cents": sum(_PRICES[sku] * quantity for sku, quantity in quantities.items()), "currency": "EUR"}
    order: dict[str, Any] = {
        "id": id,
        "status": chance.choice(("PLACED", "PAID", "PAID", "SHIPPED")),
        "total": total,
        "lines": [{"sku": sku, "quantity": quantity} for sku, quantity in quantities.items()],
        "ship_to": {"city": city, "country": country},
        "placed_at": when,
    }
    # Producers move to each new version over some hours, and a few stay behind.
    progress = number / _ORDERS + chance.uniform(-0.15, 0.15)
    version = 1 if progress < 0.3 else 2 if progress < 0.65 or chance.random() < 0.2 else 3
    order |= {"coupon": chance.choice((None, None, "SPRING10"))} if version >= 2 else {}
    order |= {"channel": "app"} if version >= 3 else {}
    yield "orders", encoders["orders-key"][-1].encode(id), encoders["orders-value"][version - 1].encode(order)
    parcel = {"order_id": id, "recipient": f"Customer {number}", "carrier": chance.choice(("DHL", "UPS", "GLS"))}
    version, weight = (1, {}) if progress < 0.25 else (2, {"grams": 400 * sum(quantities.values())})
    yield "parcels", id.encode(), encoders["parcels-value"][version - 1].encode({**parcel, **weight})
    payment = {"order_id": id, "amount": total, "method": chance.choice(("CARD", "WALLET")), "captured_at": when}
    yield "payments", id.encode(), encoders["payments-value"][-1].encode(payment)
    for sku in quantities:
        device = {"kind": chance.choice(("desktop", "phone"))}
        view = {"path": f"/products/{sku}", "milliseconds": chance.randint(80, 900), "device": device}
        yield "page-views", None, encoders["page-views-value"][-1].encode(view)
    if number % 80 == 76:
        yield "payments", id.encode(), f"{id};{total['cents']};sent without a schema".encode()
    if number % 10 == 0:
        yield "logs", None, f"INFO checkout: accepted {id} for {city}".encode()
