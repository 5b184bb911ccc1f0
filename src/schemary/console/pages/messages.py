"""A cluster's topics, and browsing their records. What needs the `kafka` extra is imported as a page is asked for."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from starlette.responses import Response

from schemary.client.errors import ClientError
from schemary.console.backends.kafka_access import reading
from schemary.console.forms.fields import Fields
from schemary.console.pages import producing
from schemary.console.rendering.listing import listing
from schemary.console.rendering.paging import PAGE
from schemary.console.rendering.record_views import Viewer
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.kafka.positions import PartitionKey, Position
from schemary.registry.errors import NotFound
from schemary.web.errors import BadRequest

if TYPE_CHECKING:
    from schemary.kafka.consuming import Reader

pages = Pages(producing.pages)

STARTS = {"newest": "Newest first", "oldest": "Oldest first", "offset": "From an offset", "time": "From a time"}
_CURSOR = re.compile(r"([0-9]{1,9})\.([0-9]{1,18})")


@pages.get("/c/{connection}/topics")
def topics(request: PageRequest) -> Response:
    if not request.may("produce"):
        request.require("read")
    with reading(request) as reader:
        known = reader.kafka.topics
        shown = listing(
            sorted(name for name in known if request.query.flag("all") or name[0] != "_"), request.query, str
        )
        counts = _counts(reader, list(shown.rows)) if request.may("read") else {}
    subjects: set[str] = set()
    if request.connection.has_registry:
        with suppress(ClientError):
            subjects = set(request.registry.subjects())
    return request.render("messages/topics.html", topics=shown, known=known, counts=counts, subjects=subjects)


@pages.get("/c/{connection}/topics/{topic}")
def browse(request: PageRequest) -> Response:
    request.require("read")
    query, topic = request.query, request.params["topic"]
    start, partition, viewer = _start(query), query.integer("partition"), Viewer(request, topic)
    with reading(request, topic) as reader:
        from schemary.kafka.browsing import Scan

        every, places = reader.partitions([topic]), reader.partitions([topic], [] if partition is None else [partition])
        scan = Scan(reader, PAGE, viewer.finder(query.text("q")), backward=start.base == "end")
        page = scan.page(_cursor(query, places) or reader.offsets(places, start))
    return request.render(
        "messages/browse.html",
        topic=topic,
        starts=STARTS,
        contexts=viewer.contexts(),
        partitions=[number for _, number in every],
        records=viewer.views(page.messages),
        page=page,
        choices={name: query.text(name) for name in ("q", "context", "reader", "partition", "start", "offset", "time")},
        cursor="_".join(f"{number}.{offset}" for (_, number), offset in page.rest.items()),
    )


@pages.get("/c/{connection}/topics/{topic}/{partition}/{offset}")
def record(request: PageRequest) -> Response:
    request.require("read")
    topic, where = request.params["topic"], _CURSOR.fullmatch("{partition}.{offset}".format_map(request.params))
    if where is None:
        raise BadRequest("A partition and an offset are whole numbers.")
    (partition, offset), viewer = map(int, where.groups()), Viewer(request, topic)
    with reading(request, topic) as reader:
        from schemary.kafka.browsing import Scan

        starts = dict.fromkeys(reader.partitions([topic], [partition]), offset)
        found = Scan(reader, 1, viewer.finder(""), backward=False).page(starts).messages
    if not found or found[0].offset() != offset:
        raise NotFound(f"Partition {partition} of {topic} has no record at offset {offset}.")
    return request.render("messages/record.html", topic=topic, record=viewer.views(found)[0])


def _counts(reader: "Reader", names: list[str]) -> dict[str, int]:
    """From offsets, so compaction and transactions make them too high. Empty if Kafka withholds any."""
    from confluent_kafka import KafkaException

    from schemary.kafka.clients import KafkaFailure

    counts = dict.fromkeys(names, 0)
    try:
        first, end = reader.bounds(reader.partitions(names))
    except (KafkaFailure, KafkaException):
        return {}
    for place, offset in end.items():
        counts[place[0]] += offset - first[place]
    return counts


def _start(query: Fields) -> Position:
    match query.text("start", "newest"):
        case "newest":
            return Position("end")
        case "oldest":
            return Position("start")
        case "offset":
            return Position("offset", query.integer("offset") or 0)
        case "time":
            try:
                moment = datetime.fromisoformat(query.text("time", "1970-01-01"))
            except ValueError:
                raise BadRequest("Give the time as 2024-05-01T12:00.") from None
            return Position("time", max(0, round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)))
    raise BadRequest(f"Browsing starts from one of {', '.join(STARTS)}.")


def _cursor(query: Fields, places: list[PartitionKey]) -> dict[PartitionKey, int]:
    given = {int(partition): int(offset) for partition, offset in _CURSOR.findall(query.text("at"))}
    return {place: given[place[1]] for place in places if place[1] in given}
