"""Branches: named, ordered lists of an artifact's versions. `latest` and `drafts` keep themselves."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from schemary.model.errors import Invalid
from schemary.registry.apicurio import catalog
from schemary.registry.apicurio.addresses import Address, checked_label
from schemary.registry.apicurio.catalog import DRAFTS_BRANCH, LATEST_BRANCH
from schemary.registry.apicurio.errors import Missing, Taken
from schemary.registry.apicurio.rows import BRANCHES, Branch, branch_key
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotPermitted
from schemary.registry.subjects.inheritance import require_writable

SYSTEM = (LATEST_BRANCH, DRAFTS_BRANCH)
MOST_JOINED = 100


def of_subject(state: State, subject: str) -> list[Branch]:
    found = list(state.find(BRANCHES, subject))
    for name in SYSTEM:
        if members := catalog.members(state, subject, name):
            ids = tuple(member.global_id for member in members)
            found.append(Branch(subject, 0, name, None, ids, *map(catalog.stamp_of, (members[0], members[-1]))))
    return sorted(found, key=lambda branch: branch.name)


def every(tx: Transaction, where: Address) -> list[Branch]:
    catalog.require(tx, "describe", where)
    return of_subject(tx.state, where.subject)


def get(tx: Transaction, where: Address, name: str) -> Branch:
    if found := next((branch for branch in every(tx, where) if branch.name == name), None):
        return found
    raise Missing("Branch", f"'{name}' of artifact {where}")


def create(tx: Transaction, where: Address, name: str, description: str | None, labels: Iterable[str]) -> Branch:
    _require_changeable(tx, where)
    if name in SYSTEM or _stored(tx, where, name):
        raise Taken("Branch", f"'{name}' of artifact {where}")
    now = catalog.stamp(tx)
    branch = Branch(where.subject, 0, name, description, _ids(tx, where, labels), now, now)
    tx.put(branch)
    tx.audit("branch.create", where.subject, after={"branch": name})
    return branch


def describe(tx: Transaction, where: Address, name: str, description: str | None) -> None:
    _put(tx, replace(_own(tx, where, name), description=description))


def replace_members(tx: Transaction, where: Address, name: str, labels: Iterable[str]) -> None:
    _put(tx, replace(_own(tx, where, name), members=_ids(tx, where, labels)))


def append(tx: Transaction, where: Address, name: str, label: str) -> None:
    """A version that is already on the branch becomes its tip."""
    branch, added = _own(tx, where, name), _ids(tx, where, [label])
    _put(tx, replace(branch, members=(*(member for member in branch.members if member not in added), *added)))


def join(tx: Transaction, where: Address, names: Sequence[str], label: str) -> None:
    """Put a new version on branches, making those that are missing."""
    if len(names) > MOST_JOINED:
        raise Invalid(f"A new version can be put on {MOST_JOINED} branches at most, not on {len(names):,}.")
    for name in dict.fromkeys(names):
        if _stored(tx, where, name):
            append(tx, where, name, label)
        elif name not in SYSTEM:
            create(tx, where, name, None, [label])


def delete(tx: Transaction, where: Address, name: str) -> None:
    tx.erase(_own(tx, where, name))
    tx.audit("branch.delete", where.subject, before={"branch": name})


def _require_changeable(tx: Transaction, where: Address) -> None:
    catalog.require(tx, "write", where)
    require_writable(tx.state, where.subject)


def _stored(tx: Transaction, where: Address, name: str) -> bool:
    return tx.state.get(Branch, branch_key(where.subject, checked_label(name, "branch ID"))) is not None


def _own(tx: Transaction, where: Address, name: str) -> Branch:
    _require_changeable(tx, where)
    if name in SYSTEM:
        raise NotPermitted(f"The branch '{name}' is kept by the registry, and cannot be changed.")
    return get(tx, where, name)


def _ids(tx: Transaction, where: Address, labels: Iterable[str]) -> tuple[int, ...]:
    ids = {found.label: found.global_id for found in catalog.revisions(tx.state, where.subject)}
    try:
        return tuple(ids[label] for label in dict.fromkeys(labels))
    except KeyError as error:
        raise Missing("Version", f"{error} of artifact {where}") from None


def _put(tx: Transaction, branch: Branch) -> None:
    tx.put(replace(branch, modified=catalog.stamp(tx)))
    tx.audit("branch.change", branch.subject, after={"branch": branch.name, "globalIds": branch.members})
