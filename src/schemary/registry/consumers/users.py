"""Who is known to use a version, for whoever deletes or deprecates it."""

from collections.abc import Collection, Sequence

from schemary.api.consumers import Users
from schemary.model import names
from schemary.registry.consumers.rows import Consumer, consumers_of
from schemary.registry.engine.schema_rows import LATEST, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import queries
from schemary.registry.subjects.hooks import Deletion
from schemary.registry.topics import sightings
from schemary.registry.usage import holdings
from schemary.registry.usage.rows import TopicUsage, Written


class InUse(sightings.SeenOnTopics):
    pass


def find(tx: Transaction, subject: str, number: int | None) -> Users:
    """Of one version, or with no number of them all."""
    tx.require("read", subject)
    if number is None:
        return users_of(tx, queries.history(tx, subject, deleted=True))
    return users_of(tx, [queries.version(tx, subject, number, deleted=True)])


def users_of(tx: Transaction, versions: Sequence[Version]) -> Users:
    """The versions are of one subject. Only those users are named that the caller may see."""
    state, subject = tx.state, versions[0].subject
    known, held = holdings.topics_of(state, subject), _held(tx, versions)
    latest = queries.pick(state.subjects[subject], LATEST)
    is_current = latest is None or latest in versions
    topics, producers, groups, hidden = set(), set(), set(), False
    for usage, written in held:
        if holdings.may_see(tx, usage):
            topics.add(usage.topic)
            producers |= {each.principal or each.client for each in usage.writers if each.written in written}
            groups |= set(usage.groups) if is_current else _behind(usage, written)
        else:
            hidden = True
    scanned = {usage.topic for usage in known if usage.scan_began_at}
    context = names.context_of(subject)
    seen = (each.topic for version in versions for each in sightings.find(tx, id=version.id, context=context))
    for topic in set(seen) - scanned:
        if tx.may("describe", holdings.stand_in(topic, context)):
            topics.add(topic)
        else:
            hidden = True
    consumers = [row for row in consumers_of(state, subject) if is_current or not known or _may_meet(row, held)]
    fetchers = {principal for version in versions for principal in holdings.fetchers(state, version.content_key)}
    if not tx.may("describe", subject):
        hidden, consumers, fetchers = hidden or bool(consumers or fetchers), [], set()
    named = [row.name + (f" (owner: {owner})" if (owner := row.readers[0].owner) else "") for row in consumers]
    return Users(named, sorted(topics), sorted(producers - {""}), sorted(groups), sorted(fetchers), hidden)


def described(tx: Transaction, versions: Sequence[Version]) -> str:
    """In a sentence, or empty if nobody is known to use them."""
    if not (clauses := users_of(tx, versions).clauses()):
        return ""
    what = "Subject" if len(versions) > 1 else f"Version {versions[0].number} of subject"
    return f"{what} '{versions[0].subject}' is in use by: {'; '.join(clauses)}."


def guard_records(tx: Transaction, deletion: Deletion) -> None:
    """Erasing would lose a schema that a topic is known to hold, from a scan or from a gateway's counts."""
    for versions in deletion.by_subject.values():
        if deletion.permanent and versions and _held(tx, versions):
            raise _in_use(tx, versions, "A topic holds records that could no longer be read.")


def guard_declarations(tx: Transaction, deletion: Deletion) -> None:
    """Erasing a whole subject would lose the declarations that bind it."""
    for subject, versions in deletion.by_subject.items():
        is_whole = deletion.permanent and versions and len(versions) == len(tx.state.subjects[subject])
        if is_whole and any(row.binding for row in consumers_of(tx.state, subject)):
            raise _in_use(tx, versions, "Its consumers' declarations would be erased with it.")


def _in_use(tx: Transaction, versions: Sequence[Version], loss: str) -> InUse:
    remedy = "To delete it all the same, force the delete (force=true, or --force)."
    return InUse(f"{described(tx, versions)} {loss} {remedy}")


def _held(tx: Transaction, versions: Sequence[Version]) -> list[tuple[TopicUsage, set[Written]]]:
    keys, subject = {version.content_key for version in versions}, versions[0].subject

    def may_be_own(topic: str, written: Written) -> bool:
        """A topic's keys and values can have the same schema, each under its own subject."""
        if not holdings.is_own(tx.state, subject, topic, "key" if written.part == "value" else "value"):
            return True
        meant, sure = holdings.versions_meant(tx.state, topic, written)
        return not sure or any(each.subject == subject for each in meant)

    found = (
        (usage, {each for each in usage.held() if each.content_key in keys and may_be_own(usage.topic, each)})
        for usage in holdings.topics_of(tx.state, subject)
    )
    return [(usage, written) for usage, written in found if written]


def _behind(usage: TopicUsage, written: Collection[Written]) -> set[str]:
    """The groups that have yet to read one of these records."""
    lasts = {
        number: max(offsets)
        for number, partition in usage.partitions.items()
        if (offsets := [span.last for span in partition.spans if span.written in written])
    }
    return {group for group, at in usage.groups.items() if any(at.get(n, 0) <= last for n, last in lasts.items())}


def _may_meet(row: Consumer, held: Sequence[tuple[TopicUsage, set[Written]]]) -> bool:
    group = row.readers[0].group
    return any(group not in usage.groups or group in _behind(usage, written) for usage, written in held)
