"""Which versions an exporter takes, with whose grants, and what they are called at the target."""

import fnmatch
import glob
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from schemary.api.keys import Dek, Kek
from schemary.formats.table import RECORD_FORMATS
from schemary.model import names
from schemary.model.errors import InvalidSubject
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Forbidden, InvalidExporterConfig, InvalidExporterSubjects
from schemary.registry.exporters.rows import PLACEHOLDER, Exporter
from schemary.registry.keys import grants
from schemary.registry.keys.erasing import subject_with_deks
from schemary.registry.keys.rows import BY_SUBJECT, DekRow, KekRow
from schemary.registry.security.users import User
from schemary.registry.subjects import queries
from schemary.registry.subjects.references import referrers, target

MAX_PATTERNS = 1000
CLUSTER_ID = "schema-registry"
"""This registry's ID in Confluent's API. As there, it is also the context that AUTO stands for."""


class Selection:
    def __init__(self, exporter: Exporter) -> None:
        self.exporter = exporter
        spelt = [_absolute(pattern) for pattern in exporter.subjects]
        self._literal = {pattern for pattern in spelt if "*" not in pattern}
        self._wild = [tuple(map(_matcher, pattern[1:].split(":", 1))) for pattern in spelt if "*" in pattern]

    def names(self, subject: str) -> bool:
        context, name = names.split(subject)
        if names.absolute(context, name) in self._literal:
            return True
        return any(in_context.match(context) and named.match(name) for in_context, named in self._wild)

    def refers_to(self, state: State, subject: str) -> bool:
        return any(self._is_needed(state, version) for version in state.subjects.get(subject, ()))

    def may_read(self, state: State, subject: str) -> bool:
        return Transaction(state, _owner(state, self.exporter)).may("read", subject)

    def versions(self, state: State, subjects: Iterable[str]) -> Iterator[Version]:
        """Those of these subjects that are exported, with all that has to be written along with them."""
        tx = Transaction(state, _owner(state, self.exporter), RECORD_FORMATS)
        waiting = [v for subject in subjects for v in queries.versions_of(tx, subject) if self._is_needed(state, v)]
        seen = set()
        while waiting:
            version = waiting.pop()
            if version.key in seen:
                continue
            seen.add(version.key)
            if not tx.may("read", version.subject):
                raise _unreadable(tx, version.subject)
            yield version
            content = state.content(version)
            for subject, number in (target(content.context, reference) for reference in content.references):
                if found := queries.pick(state.subjects.get(subject, ()), number, deleted=True):
                    waiting.append(found)
            if version.deleted:
                # The target deletes a version only after those that refer to it.
                waiting += [v for v in referrers(state, version, deleted=True) if self._is_needed(state, v)]

    def keys(self, state: State, subjects: Iterable[str], keks: Iterable[str]) -> tuple[list[Kek], list[Dek]]:
        """The DEKs of these subjects, their KEKs, and those of `keks` that exist.

        No alias is exported, so a subject that uses another's DEKs gets them under its own name.
        """
        tx = Transaction(state, _owner(state, self.exporter))
        deks: list[DekRow] = []
        for subject in subjects:
            found = list(state.find(BY_SUBJECT, owner := subject_with_deks(state, subject)))
            if found and not tx.may("read", owner):
                raise _unreadable(tx, owner)
            deks += [replace(dek, subject=subject) for dek in found]
        rows = [kek for name in {*keks, *(dek.kek for dek in deks)} if (kek := state.get(KekRow, name))]
        for kek in rows:
            if grants.is_denied(tx, "read", kek.name) or grants.withheld_props(tx, kek, secrets=True):
                raise Forbidden(
                    f"User:{tx.caller.principal} may not read all of the KEK '{kek.name}', "
                    "which the exporter would copy"
                )
        return [kek.body(grants.shown_props(tx, kek, secrets=True)) for kek in rows], [dek.body() for dek in deks]

    def renamed(self, subject: str) -> str:
        exporter = self.exporter
        context, name = names.split(subject)
        if exporter.context_type == "DEFAULT":
            context = names.DEFAULT_CONTEXT
        elif exporter.context_type != "NONE":
            outer = names.context_named(CLUSTER_ID if exporter.context_type == "AUTO" else exporter.context)
            parts = [part for part in (outer, context) if part != names.DEFAULT_CONTEXT]
            context = "".join(parts) or names.DEFAULT_CONTEXT
        return names.qualify(context, exporter.rename_format.replace(PLACEHOLDER, name))

    def _is_needed(self, state: State, version: Version) -> bool:
        """Whether it is named, or a named one refers to it, however indirectly."""
        waiting, seen = [version], {version.key}
        while waiting:
            each = waiting.pop()
            if self.names(each.subject) and not is_own_copy(self.exporter, each):
                return True
            further = [v for v in referrers(state, each, deleted=True) if v.key not in seen]
            seen.update(v.key for v in further)
            waiting += further
        return False


def source_name(exporter: Exporter) -> str:
    """What a Schemary target notes as the origin of each copy."""
    return f"exporter {exporter.name} ({exporter.id})"


def is_own_copy(exporter: Exporter, version: Version) -> bool:
    """An exporter into its own registry would otherwise never end."""
    return version.created_by.endswith(f" from {source_name(exporter)}")


def check(exporter: Exporter) -> None:
    if not 0 < len(exporter.subjects) <= MAX_PATTERNS:
        raise InvalidExporterSubjects(f"An exporter names 1 to {MAX_PATTERNS:,} subjects or patterns")
    for pattern in exporter.subjects:
        if not (0 < len(pattern) <= names.MAX_NAME_LENGTH and pattern.isprintable()):
            raise InvalidExporterSubjects(
                f"A subject or pattern has 1 to {names.MAX_NAME_LENGTH:,} printable characters"
            )
    contexts = {_absolute(pattern).split(":")[1] for pattern in exporter.subjects}
    if exporter.context_type == "DEFAULT" and (len(contexts) > 1 or "*" in contexts.pop()):
        raise InvalidExporterSubjects("With DEFAULT the subjects have to be in one context, since each has its own IDs")
    if exporter.context_type == "CUSTOM" and exporter.context == names.DEFAULT_CONTEXT:
        raise InvalidExporterConfig("The context type CUSTOM needs a context")
    is_one = len(exporter.subjects) == 1 and "*" not in _absolute(exporter.subjects[0])
    if PLACEHOLDER not in exporter.rename_format and not is_one:
        raise InvalidExporterConfig(f"For more than one subject, the rename format has to hold {PLACEHOLDER}")
    if exporter.rename_format.startswith(":"):
        raise InvalidExporterConfig("The rename format cannot name a context: use the context type CUSTOM")
    try:
        names.checked_scope(exporter.context)
        names.checked_subject(Selection(exporter).renamed("subject"))
    except InvalidSubject as error:
        raise InvalidExporterConfig(f"The context or the rename format is not valid. {error}") from None


def require_readable(tx: Transaction, exporter: Exporter) -> None:
    """At once, for whoever saves it. Each round asks again, since subjects and grants change."""
    if not tx.caller.unrestricted:
        selection = Selection(exporter)
        for _ in selection.versions(tx.state, filter(selection.names, tx.state.subjects)):
            pass


def _owner(state: State, exporter: Exporter) -> Caller:
    """A user of this registry as it is now. Of an identity provider's user, only what it was then is known."""
    owner = exporter.owner
    if owner.signed_in_by not in ("password", "token"):
        return owner
    user = state.get(User, owner.principal)
    if user is None or user.created_at > exporter.saved_at:
        raise Forbidden(f"User:{owner.principal}, who owns the exporter, is deleted. Update it to take it over.")
    return Caller(owner.principal, owner.host, user.superuser, owner.groups, owner.signed_in_by)


def _unreadable(tx: Transaction, subject: str) -> Forbidden:
    which = f"subject '{subject}'" if tx.may("describe", subject) else "a subject"
    return Forbidden(f"User:{tx.caller.principal} may not read {which}, which the exporter would copy")


def _absolute(pattern: str) -> str:
    """As `:context:name`. A context alone stands for all of its subjects."""
    if pattern.startswith(names.ANY_CONTEXT):
        context, name = "*", pattern.removeprefix(names.ANY_CONTEXT)
    else:
        context, name = names.split(pattern)
    return names.absolute(context, name or "*")


def _matcher(pattern: str) -> re.Pattern[str]:
    """Only the star is special."""
    return re.compile(fnmatch.translate("*".join(map(glob.escape, pattern.split("*")))))
