"""Producing one record and waiting for it. Needs the `kafka` extra."""

from collections.abc import Mapping, Sequence
from typing import Any

from confluent_kafka import KafkaException, Producer

from schemary.kafka.clients import PRODUCING, TIMEOUT, ConnectedClient, KafkaFailure, failure, matching


def produce_one(
    config: Mapping[str, Any],
    topic: str,
    key: bytes | None,
    value: bytes | None,
    headers: Sequence[tuple[str, bytes | None]],
    partition: int | None,
) -> tuple[int, int]:
    """The partition and the offset that it got. The topic has to exist."""
    own = {"enable.idempotence": True, "linger.ms": 0, "message.timeout.ms": int(TIMEOUT * 1000)}
    kafka = ConnectedClient(Producer, {**config, **PRODUCING, **own})
    matching(kafka.topics, [topic], regex=False)
    if partition is not None and partition not in kafka.topics[topic].partitions:
        raise KafkaFailure(f"There is no partition {partition} in {topic}.")
    reports: list[Any] = []
    try:
        where = -1 if partition is None else partition
        kafka.client.produce(topic, value, key, where, lambda *report: reports.extend(report), headers=list(headers))
        kafka.client.flush()
        error, message = reports
        if error is not None:
            raise KafkaException(error)
    except KafkaException as refusal:
        raise failure(refusal, "Kafka did not acknowledge the record. ") from None
    return message.partition(), message.offset()
