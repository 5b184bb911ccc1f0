"""A subject's usage: who writes and reads each version, in which topics, and the watches that keep that up to date."""

from starlette.responses import Response

from schemary.api.usage import NewWatch
from schemary.client import consumers
from schemary.client.usage import UsageClient
from schemary.console.backends.usage import by_version
from schemary.console.pages.subject import SUBJECT, OpenedSubject
from schemary.console.rendering.paging import Paging
from schemary.console.rendering.usage_flow import flow, listed
from schemary.console.rendering.usage_shares import percent, series_of, shares
from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.model import names
from schemary.model.topics import PARTS
from schemary.registry.consumers import overview, users
from schemary.registry.topics import sightings
from schemary.registry.topics.sightings import Sighting
from schemary.registry.usage import holdings
from schemary.web.errors import BadRequest

pages = Pages()

USAGE = f"{SUBJECT}/usage"
_READERS_A_PAGE, _MOST_ROWS = 25, 200


@pages.get(USAGE)
def usage(request: PageRequest) -> Response:
    subject = OpenedSubject(request)
    if not request.connection.own_registry:
        return subject.render("usage")
    client, ids = UsageClient(request.registry), {each.id: each.number for each in subject.version_summaries if each.id}
    declared = consumers.list_consumers(request.registry, subject=subject.name)
    broken = request.decide(lambda tx: overview.broken(tx, subject.name))
    found = by_version(client.subject(subject.name), ids, declared, broken)
    known = [each.version for each in found.stored] + [version for _, version in found.history]
    read = (version for reading in found.readings for version in reading.versions)
    series = series_of([subject.current.number, *filter(None, known), *read])
    lengths = {period.hours for period, _ in found.history}
    daily = 1 not in lengths or (24 in lengths and request.query.text("by") != "hour")
    topic = _topic_of(subject.name)
    topics = {topic, *(each.topic for each in found.topics.values())}
    return subject.render(
        "usage",
        usage=found,
        series=series,
        flow=flow(found, series, subject.version_summaries, subject.link),
        shares=shares(found.history, series, daily=daily),
        has_both_scales=len(lengths) > 1,
        percent=percent,
        listed=listed,
        most_rows=_MOST_ROWS,
        paging=Paging.of(len(found.readings), request.query.integer("page"), _READERS_A_PAGE),
        hidden=request.decide(lambda tx: users.find(tx, subject.name, None)).hidden,
        seen=_sightings(request, subject.name, ids),
        topic=topic,
        watches=[each for each in client.watches() if each.topic in topics],
        clusters=[
            name for name, each in request.connections.items() if each.connection.cluster and "read" in each.grants
        ],
    )


@pages.post(f"{USAGE}/watch")
def watch(request: PageRequest) -> Response:
    subject, topic = _own(request), request.form.required("topic", "A topic")
    client, connection = UsageClient(request.registry), request.form.required("through", "A connection")
    if any((each.connection, each.topic) == (connection, topic) for each in client.watches()):
        raise BadRequest(f"A watch of {topic} through {connection} already exists.")
    client.watch(connection, topic, NewWatch(context=names.context_of(subject)))
    return request.redirect(
        request.link("subjects", subject, "usage"), f"{topic} is being scanned. Reload in a moment."
    )


@pages.post(f"{USAGE}/unwatch")
def unwatch(request: PageRequest) -> Response:
    subject, topic = _own(request), request.form.required("topic", "A topic")
    UsageClient(request.registry).unwatch(request.form.required("through", "A connection"), topic)
    return request.redirect(request.link("subjects", subject, "usage"), f"{topic} is no longer watched.")


def _own(request: PageRequest) -> str:
    if not request.connection.own_registry:
        raise BadRequest("Topics can be watched only for this registry.")
    return OpenedSubject(request).name


def _topic_of(subject: str) -> str:
    """By its name, or empty if that does not tell."""
    topic, _, part = holdings.bare(subject).rpartition("-")
    return topic if part in PARTS else ""


def _sightings(request: PageRequest, subject: str, ids: dict[int, int]) -> list[tuple[int, Sighting]]:
    context = names.context_of(subject)
    seen = request.decide(
        lambda tx: [(n, one) for id, n in ids.items() for one in sightings.find(tx, id=id, context=context)]
    )
    return sorted(seen, key=lambda pair: -pair[1].last_seen)
