"""Kafka for the console's pages. What needs the `kafka` extra is imported as a page is asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore
from typing import TYPE_CHECKING

from schemary.console.request import PageRequest
from schemary.registry.errors import NotFound
from schemary.runtime.extras import needs_extra
from schemary.runtime.workers import Busy
from schemary.web.errors import HttpError

if TYPE_CHECKING:
    from schemary.kafka.consuming import Reader

_READERS = BoundedSemaphore(8)
_READING = {"fetch.wait.max.ms": 20, "queued.max.messages.kbytes": 16384}


class KafkaUnavailable(HttpError):
    status = 503


@contextmanager
def calling_kafka() -> Iterator[None]:
    """Tells an outage, which is nobody's mistake, from a request that Kafka refuses."""
    with needs_extra("kafka"):
        from confluent_kafka import KafkaException

        from schemary.kafka.clients import KafkaOutage, failure

    try:
        try:
            yield
        except KafkaException as error:
            raise failure(error) from None
    except KafkaOutage as outage:
        raise KafkaUnavailable(str(outage)) from None


@contextmanager
def reading(request: PageRequest, topic: str | None = None) -> Iterator["Reader"]:
    with calling_kafka():
        from schemary.kafka.consuming import Reader

        config = request.kafka().config() | _READING
        # Each reader holds a thread and a buffer of records.
        if not _READERS.acquire(timeout=5):
            raise Busy("Too many topics are being read at once. Try again in a moment.")
        try:
            reader = Reader(config, ends=True)
            request.cleanup.callback(reader.kafka.client.close)
            if topic and topic not in reader.kafka.topics:
                raise NotFound(f"There is no topic '{topic}', or the connection's Kafka user may not see it.")
            yield reader
        finally:
            _READERS.release()
