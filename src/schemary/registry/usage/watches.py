"""The topics that the server keeps scanning, each through a connection to its cluster."""

from msgspec.structs import replace

from schemary.api.topics import check_topic_name
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotFound
from schemary.registry.monitoring import connections
from schemary.registry.usage.rows import ScanLease, TopicWatch

MAX_WATCHES = 1000
LEASE_MILLISECONDS = 120_000


def listed(tx: Transaction) -> list[TopicWatch]:
    rows = sorted(tx.state.rows(TopicWatch).values(), key=lambda watch: (watch.connection, watch.topic))
    return [watch for watch in rows if connections.may(tx, "view", watch.connection)]


def save(tx: Transaction, watch: TopicWatch) -> None:
    """The caller checks that its reports may be taken. This checks that the topic may be read."""
    check_topic_name(watch.topic)
    if connections.named(tx, watch.connection, "read").cluster is None:
        raise Conflict(f"The connection '{watch.connection}' has no Kafka cluster")
    old = tx.state.get(TopicWatch, watch.key)
    if old is None and len(tx.state.rows(TopicWatch)) >= MAX_WATCHES:
        raise Conflict(f"{MAX_WATCHES:,} topics are watched, which is the limit")
    if old is None or replace(old, problem="") != watch:
        tx.put(watch)
        tx.audit("usage.watch", target=f"topic {watch.topic}", before=old, after=watch)


def remove(tx: Transaction, connection: str, topic: str) -> None:
    connections.require(tx, "read", connection)
    if (watch := tx.state.get(TopicWatch, TopicWatch(connection, topic, 0).key)) is None:
        raise NotFound(f"The topic '{topic}' is not watched through the connection '{connection}'")
    tx.erase(watch)
    tx.audit("usage.unwatch", target=f"topic {topic}", before=watch)


def note_problem(tx: Transaction, key: str, problem: str) -> None:
    """Written only as rounds begin or cease to fail, since the words of a failure can differ each time."""
    if (watch := tx.state.get(TopicWatch, key)) and bool(watch.problem) != bool(problem):
        tx.put(replace(watch, problem=problem[:500]))


def hold_lease(tx: Transaction, holder: str) -> bool:
    """Take or renew it, unless another has it. It only saves work: a scan that comes second is never counted."""
    lease, now = tx.state.get(ScanLease, ""), tx.now
    if lease and lease.holder != holder and now < lease.until:
        return False
    if lease is None or lease.until - now < LEASE_MILLISECONDS // 2:
        tx.put(ScanLease(holder, now + LEASE_MILLISECONDS))
    return True


def release_lease(tx: Transaction, holder: str) -> None:
    if (lease := tx.state.get(ScanLease, "")) and lease.holder == holder:
        tx.erase(lease)
