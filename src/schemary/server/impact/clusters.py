"""Finding a subject's topics on the clusters that connections lead to."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from schemary.api.impact import TopicImpact
from schemary.errors import SchemaryError
from schemary.registry.monitoring.connections import Connection
from schemary.registry.usage.places import Place
from schemary.remotes.clients import kafka_settings
from schemary.runtime.extras import needs_extra
from schemary.runtime.vault import Vault

if TYPE_CHECKING:
    from schemary.records.scanning import Scanner

T = TypeVar("T")


class Link:
    """A connection's Kafka clients, with the one thread that uses them."""

    def __init__(self, connection: Connection, vault: Vault) -> None:
        self.connection, self._vault = connection, vault
        self._thread = ThreadPoolExecutor(1, "impact")
        self._scanner: Scanner | None = None

    async def call(self, function: Callable[["Scanner"], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(lambda: function(self._opened())))

    def close(self) -> None:
        """After any call that is still under way."""
        self._thread.submit(self._close)
        self._thread.shutdown(wait=False)

    def _opened(self) -> "Scanner":
        if self._scanner is None:
            with needs_extra("kafka"):
                from schemary.records.scanning import Scanner

            self._scanner = Scanner(kafka_settings(self.connection, self._vault).config())
        return self._scanner

    def _close(self) -> None:
        # Destroying a client waits for its threads, so the last reference is dropped here.
        scanner, self._scanner = self._scanner, None
        if scanner:
            scanner.close()


async def survey(
    links: Sequence[Link], places: Sequence[Place], size: int | None, *, chosen: bool
) -> list[TopicImpact]:
    """Each topic with what is to be read of it, or why it cannot be. `chosen` is whether the caller named the link."""

    async def ask(link: Link) -> tuple[str | None, list[TopicImpact]]:
        name = link.connection.name
        try:
            return await link.call(lambda scanner: _on_cluster(scanner, link.connection, places, size, chosen))
        except SchemaryError as error:
            return None, [TopicImpact(each.topic, each.part, name, problem=str(error)) for each in places]

    answers, topics = await asyncio.gather(*map(ask, links)), []
    reached = {cluster for cluster, _ in answers}
    for place in places:
        own = [each for _, found in answers for each in found if (each.topic, each.part) == place[:2]]
        # Of several connections to one cluster, one that works is enough.
        own.sort(key=lambda each: each.problem is None)
        found = list({each.cluster: each for each in own if each.cluster is not None}.values())
        down = [each for each in own if each.cluster is None]
        missed = [] if chosen else sorted(place.clusters.keys() - reached)
        if down and (missed or not (found and place.clusters)):
            found += down
        elif missed:
            problem = "No connection that you may read leads to cluster {}, which has the topic."
            found += [TopicImpact(*place[:2], cluster=each, problem=problem.format(each)) for each in missed]
        elif not found:
            names = ", ".join(link.connection.name for link in links)
            problem = f"There is no such topic on connection {names}, or its Kafka user may not see it."
            found.append(TopicImpact(*place[:2], problem=problem))
        topics += found
    return topics


def _on_cluster(
    scanner: "Scanner", connection: Connection, places: Sequence[Place], size: int | None, chosen: bool
) -> tuple[str, list[TopicImpact]]:
    from schemary.records.impact import sampling

    topics, stale = [], []
    for place in places:
        seen = place.clusters.get(scanner.cluster)
        if place.clusters and not (seen or chosen or connection.own_registry):
            continue
        topic = TopicImpact(place.topic, place.part, connection.name, scanner.cluster, groups=seen and seen.groups)
        try:
            if not sampling.survey(scanner, topic, size, seen.offsets if seen else ()):
                continue
        except SchemaryError as error:
            topic.problem = str(error)
        topics.append(topic)
        if not (topic.problem or (seen and seen.groups_are_fresh)):
            stale.append(topic)
    if stale:
        sampling.note_groups(scanner, stale)
    return scanner.cluster, topics
