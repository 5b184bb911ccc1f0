"""A subject's usage by version: the records in each topic, and everyone who reads them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from schemary.api.consumers import Consumer
from schemary.api.usage import HeldSchema, Period, SubjectUsage, TopicHoldings
from schemary.model import names


class Stored(NamedTuple):
    """The records of one schema in one topic."""

    topic: str
    version: int | None
    """None if they are not of this subject."""
    held: HeldSchema

    @property
    def producers(self) -> list[str]:
        return sorted({writer.principal or writer.client_id or "(no client ID)" for writer in self.held.writers})


class Reading(NamedTuple):
    """A declared consumer, a consumer group that no declaration names, or a principal that has fetched a version."""

    name: str
    versions: set[int]
    """Those that it has yet to read, or that it has fetched."""
    lag: int | None = None
    """None if no position is known."""
    declared: Consumer | None = None
    is_broken: bool = False
    fetched_at: int | None = None


class Usage(NamedTuple):
    topics: dict[str, TopicHoldings]
    """By name, with the cluster if the name is on several."""
    stored: list[Stored]
    readings: list[Reading]
    """Those that need attention come first."""
    history: list[tuple[Period, int | None]]
    """Each with its version."""


def by_version(
    usage: SubjectUsage, ids: Mapping[int, int], consumers: Sequence[Consumer], broken: Collection[str]
) -> Usage:
    """`ids` has the newest version for each of the subject's schema IDs."""
    context, topics = names.context_of(usage.subject), _by_name(usage.topics)
    stored: list[Stored] = []
    history: list[tuple[Period, int | None]] = []
    for name, topic in topics.items():
        found = [Stored(name, _version_of(held, usage.subject), held) for held in topic.schemas]
        # A subject of values has nothing to say of the keys beside them.
        parts = {each.held.part for each in found if each.version}
        stored += sorted((each for each in found if each.held.part in parts), key=lambda each: -(each.version or 0))
        periods = (period for period in topic.history if period.part in parts)
        history += [(each, ids.get(each.id or 0) if each.context == context else None) for each in periods]
    readings = [*_consumers(_groups(topics, stored), consumers, broken), *_fetchers(usage)]
    return Usage(topics, stored, sorted(readings, key=_urgency), history)


def _by_name(topics: Sequence[TopicHoldings]) -> dict[str, TopicHoldings]:
    is_ambiguous = len({each.topic for each in topics}) < len(topics)
    return {f"{each.topic} on {each.cluster}" if is_ambiguous else each.topic: each for each in topics}


def _version_of(held: HeldSchema, subject: str) -> int | None:
    return max((number for name, number in held.versions if name == subject), default=None)


def _groups(topics: Mapping[str, TopicHoldings], stored: Sequence[Stored]) -> dict[str, Reading]:
    versions = {(each.topic, each.held.id): each.version for each in stored}
    groups: dict[str, Reading] = {}
    for name, topic in topics.items():
        for position in topic.groups:
            so_far = groups.get(position.group) or Reading(position.group, set())
            ahead = {version for id in position.ahead if (version := versions.get((name, id)))}
            groups[position.group] = Reading(position.group, so_far.versions | ahead, (so_far.lag or 0) + position.lag)
    return groups


def _consumers(
    groups: Mapping[str, Reading], consumers: Sequence[Consumer], broken: Collection[str]
) -> Iterator[Reading]:
    claimed = set()
    for consumer in consumers:
        claimed.add(group := (consumer.binding or consumer.newest).group or "")
        position = groups.get(group) or Reading(group, set())
        yield position._replace(name=consumer.name, declared=consumer, is_broken=consumer.name in broken)
    yield from (reading for name, reading in groups.items() if name not in claimed)


def _fetchers(usage: SubjectUsage) -> Iterator[Reading]:
    found: dict[str, Reading] = {}
    for fetch in sorted(usage.fetches, key=lambda fetch: fetch.last_fetched):
        earlier = found[fetch.principal].versions if fetch.principal in found else set()
        found[fetch.principal] = Reading(fetch.principal, earlier | {fetch.version}, fetched_at=fetch.last_fetched)
    yield from found.values()


def _urgency(reading: Reading) -> tuple[bool, bool, bool, int, str]:
    return not reading.is_broken, bool(reading.fetched_at), not reading.declared, -(reading.lag or 0), reading.name
