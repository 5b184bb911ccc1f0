"""Three versions of which each reads the one before it, though the third cannot read the first, and their records."""

import io
import json
import uuid

import fastavro
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient


def _order(*more):
    return json.dumps({"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long"}, *more]})


V1 = _order()
V2 = _order({"name": "currency", "type": "string", "default": "EUR"})
V3 = _order({"name": "currency", "type": "string"})


def framed(id, schema, number=1):
    body = io.BytesIO()
    fastavro.schemaless_writer(body, json.loads(schema), {"id": number, "currency": "USD"})
    return b"\0" + id.to_bytes(4) + body.getvalue()


def produce(address, topic, values, *, partition=0, config=None, **fields):
    producer, errors = Producer({"bootstrap.servers": address, "linger.ms": 1000} | (config or {})), []
    for value in values:
        producer.produce(topic, value, partition=partition, on_delivery=lambda error, _: errors.append(error), **fields)
    assert producer.flush(30) == 0
    return [error for error in errors if error]


def delete_records(address, topic, partition, before):
    admin = AdminClient({"bootstrap.servers": address})
    for future in admin.delete_records([TopicPartition(topic, partition, before)]).values():
        future.result(30)


def delete_topic(address, topic):
    admin = AdminClient({"bootstrap.servers": address})
    admin.delete_topics([topic])[topic].result(30)


def schemas_in(api, topic):
    """By part and ID."""
    found = api.get(f"/api/v1/usage/topics/{topic}")
    return {(each["part"], each["id"]): each for cluster in found for each in cluster["schemas"]}


def counts_in(api, topic):
    return {key: each["records"] for key, each in schemas_in(api, topic).items()}


def report(api, topic, runs, **more):
    """As a gateway would. Each run is a schema ID, or None, and its number of values, in one partition."""
    spans, end = [], 0
    for id, records in runs:
        spans.append([["value", "id", id] if id else ["value", "none", 0], end, end + records - 1, records])
        end += records
    partitions = [{"partition": 0, "start": 0, "end": end, "runs": spans}]
    topics = [{"cluster": "c", "topic": topic, "compacted": False, "partitions": partitions, **more}]
    api.ok("POST", "/api/v1/usage/reports", {"stamp": {"reporter": uuid.uuid4().hex, "sequence": 1}, "topics": topics})
