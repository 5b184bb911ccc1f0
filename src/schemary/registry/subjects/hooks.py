"""Where features join registering and deleting. `registry/wiring.py` lists those that do.

A hook is a decision like any other: it may run several times, and has no effect outside the transaction.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from schemary.formats.findings import Comparison
from schemary.formats.pulsar.info import Declared
from schemary.registry.engine.schema_rows import Config, Content, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.proposals import Candidate


class Admission(Struct, frozen=True):
    """A schema that asks to become a live version of a subject."""

    subject: str
    candidate: Candidate
    config: Config
    level: str
    earlier: Sequence[Version]
    """The live versions that it would follow, oldest first."""
    peers: Sequence[Version]
    """Those of `earlier` that are in its compatibility group."""
    declared: Declared | None
    """What it is to Pulsar, if it came through that dialect."""
    stored: Version | None
    """The version that it is already, if a soft delete is being undone."""
    upload: bool
    """A person or a deployment asks, and not a serializer."""
    validate: bool
    """The text has yet to be validated."""
    explain: bool
    """Every finding is wanted, each with a record that breaks."""


class Check(Struct, frozen=True):
    """One admission check. It must change nothing."""

    run: Callable[[Transaction, Admission], Comparison | None]
    """Refuses by returning findings, or by raising a `Conflict` or `InvalidSchema` that has its own error code."""
    compares: bool = False
    """It is part of compatibility: a forced registration skips it, and a comparison with one version runs it."""
    conclusive: bool = False
    """If it has findings, the checks after it would make no sense."""
    forceable: bool = False
    """A forced registration skips it, though it is no part of compatibility."""


class Deletion(Struct, frozen=True):
    """Versions that are about to be deleted together."""

    by_subject: Mapping[str, Sequence[Version]]
    """An Apicurio artifact can be deleted while it has no version."""
    permanent: bool
    superseded: bool = False
    """They are soft-deleted, and their schema has just been registered again, with its ID, in the same subject."""

    @property
    def versions(self) -> list[Version]:
        return [version for versions in self.by_subject.values() for version in versions]


class Guard(Struct, frozen=True):
    """One delete guard. It must change nothing."""

    run: Callable[[Transaction, Deletion], None]
    """Refuses by raising a `Conflict`."""
    forceable: bool = False
    """A forced delete skips it."""
    for_records: bool = False
    """It refuses because records need the versions, so it guards the keys of those records too."""


class Hooks(Struct, frozen=True):
    admission_checks: Sequence[Check]
    delete_guards: Sequence[Guard]
    after_register: Sequence[Callable[[Transaction, Admission, Version], None]]
    """Each stores what its feature keeps beside a new version."""
    before_erase: Sequence[Callable[[Transaction, Content], None]]
    """Each erases what its feature keeps about a schema ID. Attachments need no hook."""
    reserved_labels: Sequence[Callable[[State, str], Iterable[str]]]
    """Each gives labels that no new version of a subject may take."""
    version_in_use: Sequence[Callable[[State, Version], bool]]
    """Each says whether someone may know a version by more than its schema ID, such as its label or global ID."""
    users_of: Callable[[Transaction, Sequence[Version]], str]
    """A sentence that names who uses these versions of a subject. Empty if nobody is known to."""


def hooks_of(tx: Transaction) -> Hooks:
    hooks: Hooks = tx.state.wiring.hooks
    return hooks


def warn_of_users(tx: Transaction, versions: Sequence[Version]) -> dict[str, str]:
    """Before they are deleted or deprecated. Returns what the audit entry is to say of them."""
    if users := hooks_of(tx).users_of(tx, versions):
        tx.warn(users)
        return {"users": users}
    return {}
