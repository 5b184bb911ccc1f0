"""Finding subjects, versions and schemas. Whatever is returned, the caller may see."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse, takewhile

from schemary.model import names
from schemary.model.contracts import property_of
from schemary.registry.engine.caller import Action, Caller
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.schema_rows import INVALID, LATEST, Context, Version, content_key
from schemary.registry.engine.state import BY_GUID, State, by_number
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotFound, SchemaNotFound, SubjectNotFound, VersionNotFound
from schemary.registry.security import access
from schemary.runtime.cache import SizedCache

BY_NAME = Index(
    Version, lambda version: (names.split(version.subject)[1],) if names.is_qualified(version.subject) else ()
)
"""The versions in named contexts, by their subject's bare name."""

_MANY_HOLDERS = 16
_last_readable: SizedCache[tuple[Caller, str], Version] = SizedCache(50_000)
"""A hint, checked at each use. A key's schema can have thousands of subjects, of which a consumer may read one."""


def shown(tx: Transaction, version: Version) -> bool:
    """Whether the caller's dialect has this version's format."""
    if tx.formats is None or version.subject not in tx.state.irregular:
        return True
    return tx.state.content(version).format in tx.formats and (not version.invalid or INVALID in tx.formats)


def versions_of(tx: Transaction, subject: str) -> Sequence[Version]:
    """Those that the caller's dialect shows: oldest first, soft-deleted ones included. Checks no permission."""
    versions: Sequence[Version] = tx.state.subjects.get(subject, ())
    if tx.formats is None or subject not in tx.state.irregular:
        return versions
    # An earlier version must not pass for the latest of a subject that has moved to a hidden format.
    is_hidden = tx.state.content(versions[-1]).format not in tx.formats
    return () if is_hidden else [version for version in versions if shown(tx, version)]


def live(versions: Sequence[Version]) -> list[Version]:
    return [version for version in versions if version.state != "DISABLED"]


def pick(versions: Sequence[Version], number: int, *, deleted: bool = False) -> Version | None:
    """`LATEST` is the highest live version, whatever `deleted` says."""
    if number == LATEST:
        for version in reversed(versions):
            if version.state != "DISABLED":
                return version
        return None
    place = bisect_left(versions, number, key=by_number)
    found = versions[place] if place < len(versions) else None
    return found if found and found.number == number and (deleted or not found.deleted) else None


def missing(tx: Transaction, subject: str, otherwise: NotFound, *, deleted: bool) -> NotFound:
    """The error for something that a subject lacks, or for the subject if there is none."""
    versions = versions_of(tx, subject)
    return otherwise if (versions if deleted else pick(versions, LATEST)) else SubjectNotFound(subject)


def namesakes(tx: Transaction, subject: str) -> list[str]:
    """Where else a bare name is tried: the readable subjects of that name in other contexts."""
    if not tx.state.rows(Context):
        return []
    return sorted(name for name in {v.subject for v in tx.state.find(BY_NAME, subject)} if tx.may("read", name))


def version(tx: Transaction, subject: str, number: int, *, deleted: bool = False, any_context: bool = False) -> Version:
    tx.require("read", subject)
    if found := pick(versions_of(tx, subject), number, deleted=deleted):
        return found
    for other in namesakes(tx, subject) if any_context else ():
        if found := pick(versions_of(tx, other), number, deleted=deleted):
            return found
    raise missing(tx, subject, VersionNotFound(number), deleted=deleted)


def history(tx: Transaction, subject: str, *, deleted: bool) -> Sequence[Version]:
    """Every version, soft-deleted ones included. `deleted` says whether a subject with only those counts."""
    tx.require("describe", subject)
    versions = versions_of(tx, subject)
    if not (versions if deleted else pick(versions, LATEST)):
        raise SubjectNotFound(subject)
    return versions


def latest_with(tx: Transaction, subject: str, properties: Mapping[str, str], *, deleted: bool) -> Version:
    tx.require("read", subject)
    for found in reversed(versions_of(tx, subject)):
        metadata = tx.state.content(found).metadata
        matches = metadata is not None and all(property_of(metadata, key) == value for key, value in properties.items())
        if matches and (deleted or not found.deleted):
            return found
    raise missing(tx, subject, SchemaNotFound(), deleted=deleted)


def names_with(state: State, prefix: str) -> Iterator[str]:
    return among(state.subject_names(), prefix)


def among(ordered: Sequence[str], prefix: str) -> Iterator[str]:
    """A prefix is in the default context unless it names one, and `:*:` stands for every context."""
    if prefix.startswith(names.ANY_CONTEXT):
        rest = prefix.removeprefix(names.ANY_CONTEXT)
        return (name for name in ordered if names.split(name)[1].startswith(rest)) if rest else iter(ordered)
    prefix = names.canonical(prefix)
    onwards = map(ordered.__getitem__, range(bisect_left(ordered, prefix), len(ordered)))
    found = takewhile(lambda name: name.startswith(prefix), onwards)
    return found if names.is_qualified(prefix) else filterfalse(names.is_qualified, found)


def subjects(tx: Transaction, prefix: str, action: Action = "describe") -> Iterator[Sequence[Version]]:
    """The versions of each subject on which the caller may do `action`, in order of name."""
    for name in names_with(tx.state, prefix):
        if tx.may(action, name) and (versions := versions_of(tx, name)):
            yield versions


def contexts(tx: Transaction) -> list[str]:
    every = [names.DEFAULT_CONTEXT, *sorted(tx.state.rows(Context))]
    if tx.may("describe"):
        return every
    return [context for context in every if any(subjects(tx, names.qualify(context)))]


def by_id(tx: Transaction, id: int, subject: str = "") -> Version:
    """A readable version that has this ID. `subject` may be a context, or a subject that has to hold the ID.

    A bare subject is only a hint: it is tried in every context, and then any holder in the default one will do.
    """
    context, name = names.split(subject)
    found = _holder(tx, context, id, subject if name else None)
    if found is None and name and context == names.DEFAULT_CONTEXT:
        elsewhere = (_holder(tx, names.context_of(other), id, other) for other in namesakes(tx, subject))
        found = next(filter(None, elsewhere), None) or _holder(tx, context, id, None)
    if found is None:
        raise _unknown(tx, id)
    return _noted(tx, found)


def by_guid(tx: Transaction, guid: str) -> list[Version]:
    """A readable version for each content with this GUID, the default context's first."""
    contents = sorted(tx.state.find(BY_GUID, guid.lower()), key=lambda content: (content.context, content.id))
    return [found for content in contents if (found := _holder(tx, content.context, content.id, None))]


def first_by_guid(tx: Transaction, guid: str) -> Version:
    if found := by_guid(tx, guid):
        return _noted(tx, found[0])
    raise _unknown(tx, guid)


def users_of(tx: Transaction, holder: Version, *, deleted: bool) -> list[Version]:
    """The versions that share `holder`'s ID."""
    found = (v for v in tx.state.holders(holder.content_key) if (deleted or not v.deleted))
    return sorted((v for v in found if tx.may("describe", v.subject)), key=lambda v: (v.subject, v.number))


def _holder(tx: Transaction, context: str, id: int, subject: str | None) -> Version | None:
    key = content_key(context, id)
    holders = tx.state.holders(key)
    if not holders or not (tx.formats is None or tx.state.contents[key].format in tx.formats):
        return None
    if subject is not None:
        holders = [v for v in min(holders, tx.state.subjects.get(subject, []), key=len) if v.id == id]
    if holders and holders[0].invalid:
        holders = [version for version in holders if shown(tx, version)]
    hinted = subject is None and len(holders) > _MANY_HOLDERS and not tx.caller.unrestricted
    last = _last_readable.get((tx.caller, key)) if hinted else None
    if last and tx.state.get(Version, last.key) is last and tx.may("read", last.subject):
        return last
    fallback = None
    for holder in reversed(holders):
        if subject in (None, holder.subject) and tx.may("read", holder.subject):
            if holder.state != "DISABLED":
                return _last_readable.put((tx.caller, key), holder, 1) if hinted else holder
            fallback = fallback or holder
    return fallback


def _noted(tx: Transaction, holder: Version) -> Version:
    """While the ACLs are waived any holder is found, so this is where a refusal that was due gets logged."""
    if not tx.caller.unrestricted and not access.is_enforcing(tx.state):
        access.require_any(tx.state, tx.caller, "read", (v.subject for v in tx.state.holders(holder.content_key)))
    return holder


def _unknown(tx: Transaction, identifier: int | str) -> NotFound:
    # Only someone who could have read any schema learns that there is none.
    tx.require("read")
    return SchemaNotFound(identifier)
