"""One request for a change's impact. It keeps nothing: a reading that takes longer goes on from the caller's reply."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from time import monotonic
from typing import NamedTuple

from schemary.api.impact import MAX_TOPICS, Impact, ImpactRequest, TopicImpact
from schemary.api.topics import check_topic_name
from schemary.model import names
from schemary.registry.consumers.impact import Assessment, assess
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.node import Node
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Forbidden
from schemary.registry.monitoring import connections
from schemary.registry.monitoring.connections import Connection
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.usage import holdings, places
from schemary.registry.usage.places import Place
from schemary.runtime.vault import Vault
from schemary.runtime.workers import Busy
from schemary.server.impact.clusters import Link, survey

_SECONDS = 5
"""Of reading in one request, so that no proxy gives up on it, and a caller who has gone costs little."""
_AT_ONCE, _WAIT_SECONDS = 4, 10
_MOST_CONNECTIONS = 8


class _Job(NamedTuple):
    places: list[Place]
    routes: list[Connection]
    problems: list[str]
    groups: set[str]
    """As far as the registry knows them."""


class Rehearsals:
    def __init__(self, node: Node, vault: Vault) -> None:
        self._node, self._vault, self._turns = node, vault, asyncio.Semaphore(_AT_ONCE)

    async def rehearse(self, caller: Caller, subject: str, proposal: Proposal, request: ImpactRequest) -> Impact:
        new = await self._node.run(caller, partial(assess, subject=subject, proposal=proposal, request=request))
        job, impact = await self._node.run(caller, partial(_job, subject=subject, request=request)), new.impact
        impact.problems, impact.topics = job.problems, request.resume
        if job.routes:
            try:
                await asyncio.wait_for(self._turns.acquire(), _WAIT_SECONDS)
            except TimeoutError:
                raise Busy("Too many topics are being read at once. Try again in a moment.") from None
            with ExitStack() as stack:
                stack.callback(self._turns.release)
                links = [stack.enter_context(closing(Link(each, self._vault))) for each in job.routes]
                await self._read(caller, new, request, job.places, links)
        groups = job.groups.union(*(topic.groups or () for topic in impact.topics))
        impact.unknown_groups = sorted(groups - {each.group or each.name for each in (*impact.breaking, *impact.safe)})
        return impact.concluded()

    async def _read(
        self, caller: Caller, new: Assessment, request: ImpactRequest, wanted: Sequence[Place], links: Sequence[Link]
    ) -> None:
        from schemary.server.impact.reading import TopicReading

        deadline, by_name = monotonic() + _SECONDS, {link.connection.name: link for link in links}
        if not request.resume:
            size = request.sample_size if request.records == "sample" else None
            new.impact.topics = await survey(links, wanted, size, chosen=request.connection is not None)
        for topic in new.impact.topics:
            if topic.remaining and monotonic() < deadline:
                reading = TopicReading(self._node, caller, new, topic, show=request.show_records)
                await reading.run(by_name[topic.connection or ""], deadline)


def _job(tx: Transaction, subject: str, request: ImpactRequest) -> _Job:
    found = places.of_subject(tx, subject, request.topic)
    visible = [each for each in found if places.may_see(tx, subject, each.topic)]
    readable = [each for each in visible if places.may_read(tx, subject, each.topic)]
    groups = {group for each in visible for seen in each.clusters.values() for group in seen.groups or ()}
    if request.records == "none":
        return _Job([], [], [], groups)
    problems = ["A topic that you may not see was not read."] if len(visible) < len(found) else []
    for topic in sorted({each.topic for each in visible if each not in readable}):
        stand_in = holdings.stand_in(topic, names.context_of(subject))
        problems.append(f"Topic {topic} was not read, since that needs READ on the subject {stand_in}.")
    if not found:
        problems.append("No topic is known to hold the subject's records. Name one, or scan it.")
    if readable[MAX_TOPICS:]:
        problems.append(f"Only the first {MAX_TOPICS} topics were read. Name another to read it.")
    if request.resume:
        return _Job([], _resumed(tx, subject, request.resume), problems, groups)
    every = places.routes(tx, readable, request.connection)
    routes = [each for each in every if connections.may(tx, "read", each.name)] if readable else []
    if routes[_MOST_CONNECTIONS:]:
        routes = []
        problems.append(f"No record was read, since over {_MOST_CONNECTIONS} connections may have the topic. Name one.")
    elif readable and not routes:
        absent = "the server has no connection to Kafka. `schemary connection create NAME --cluster BROKERS` adds one"
        problems.append(f"No record was read, since {'that needs READ on a connection to Kafka' if every else absent}.")
    return _Job(readable[:MAX_TOPICS], routes, problems, groups)


def _resumed(tx: Transaction, subject: str, topics: Sequence[TopicImpact]) -> list[Connection]:
    """What the caller sends back earns no trust."""
    unfinished = [each for each in topics if each.remaining]
    for each in unfinished:
        if not places.may_read(tx, subject, check_topic_name(each.topic)):
            raise Forbidden(f"You may not read the topic {each.topic}")
    return [route for name in {each.connection or "" for each in unfinished} for route in places.routes(tx, [], name)]
