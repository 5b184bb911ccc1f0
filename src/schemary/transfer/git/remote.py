"""The registry as a folder sees it. With a context chosen, the folder's names are relative to that context."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeVar

from schemary.api.confluent import SchemaReply
from schemary.api.consumers import Consumer
from schemary.api.inheritance import Inheritance
from schemary.client.base import path
from schemary.client.consumers import list_consumers
from schemary.client.errors import BadReply, Denied, NotFound, Refused, Unavailable
from schemary.client.registry import RegistryClient
from schemary.client.severities import list_severities
from schemary.errors import SchemaryError
from schemary.formats.severities import Severities
from schemary.model import names
from schemary.model.contracts import Reference
from schemary.model.inheritance import DEFAULT_LEVEL, DEFAULT_MODE
from schemary.model.refusals import ALWAYS_INCOMPATIBLE
from schemary.transfer.git.manifest import LEVEL, Config, as_config
from schemary.transfer.progress import FanOut

T = TypeVar("T")
Versions = dict[int, SchemaReply]

_FEWEST_IN_BULK = 50
_LISTED_PER_REQUEST = 50
"""About how many entries of a listing cost as much as reading one subject."""


class StoredConfigs(NamedTuple):
    """The configs that bear on one subject, by scope."""

    configs: dict[str, Config]
    group: str | None = None
    default_level: str = DEFAULT_LEVEL
    inherits_levels: bool = False
    """Whether a config that sets no level inherits one. In Confluent it gets the default."""
    severities: Mapping[str, Severities] = {}
    frozen: bool = False


class Remote:
    def __init__(self, client: RegistryClient, context: str | None, fan_out: FanOut) -> None:
        self.client, self.context, self.fan_out = client, context, fan_out
        self._may_be_schemary = True
        self._inheritance = cache(self._read_inheritance)
        self._config_in_force = cache(lambda scope: self.config(scope, inherited=True))

    def is_schemary(self, subject: str) -> bool:
        """Asks about a subject, since a user may be granted nothing else."""
        return self._inheritance(subject) is not None

    def full(self, name: str) -> str:
        """The registry's name for a subject or a scope of the folder."""
        return names.within(self.context, name)

    def short(self, subject: str) -> str:
        return names.relative_to(self.context, subject) if self.covers(subject) else subject

    def covers(self, subject: str) -> bool:
        """Whether a subject is in the chosen context. With none chosen, all are."""
        return names.is_in(self.context, subject)

    def subjects(self, *, deleted: bool = False) -> list[str]:
        return list(filter(self.covers, self.client.subjects(prefix=self.full("") or None, deleted=deleted)))

    def versions(self, subjects: Sequence[str]) -> dict[str, Versions]:
        """Each subject's live versions, oldest first."""
        found = self.fan_out("Reading subjects", self._versions, subjects)
        return {subject: versions for subject, versions in zip(subjects, found, strict=True) if versions}

    def versions_among(self, subjects: Sequence[str], total: int) -> dict[str, Versions]:
        """As `versions`. If they are a fair share of the `total` that it has, Schemary is asked for all at once."""
        if len(subjects) < max(_FEWEST_IN_BULK, total // _LISTED_PER_REQUEST) or not self.is_schemary(subjects[0]):
            return self.versions(subjects)
        found: dict[str, Versions] = {subject: {} for subject in subjects}
        for scope in dict.fromkeys(map(names.context_scope, subjects)):
            for reply in self.client.schemas(prefix=scope or None):
                if reply.subject in found and reply.version:
                    found[reply.subject][reply.version] = reply
        # A listing leaves out what may not be read, and that must not pass for a subject that is gone.
        return found | self.versions([subject for subject, versions in found.items() if not versions])

    def soft_deleted(self, subject: str) -> set[int]:
        numbers: set[int] = set()
        with suppress(NotFound):
            numbers.update(self.client.versions(subject, deleted=True))
            numbers.difference_update(self.client.versions(subject))
        return numbers

    def config(self, scope: str, *, inherited: bool = False) -> Config:
        with suppress(NotFound):
            return as_config(self.client.config(scope or None, inherited=inherited))
        return {}

    def configs(self, scopes: Sequence[str]) -> dict[str, Config]:
        return dict(zip(scopes, self.fan_out("Reading settings", self._own_config, scopes), strict=True))

    def mode(self, scope: str) -> str:
        """The one in force. A registry that has no modes, or does not show them, is taken to allow writes."""
        if found := self._inheritance(scope):
            return found.mode
        return _if_shown(lambda: self.client.mode(scope or None, inherited=True)) or DEFAULT_MODE

    def severities(self) -> Mapping[str, Severities] | None:
        """By scope. None if the registry has no such thing."""
        return _if_shown(lambda: list_severities(self.client))

    def consumers(self) -> list[Consumer] | None:
        """Without their schemas. None if the registry has no such thing."""
        return _if_shown(lambda: list_consumers(self.client))

    def stored_configs(self, subject: str) -> StoredConfigs:
        if found := self._inheritance(subject):
            configs = {scope: as_config(body) for scope, body in found.configs.items()}
            for scope in found.always_incompatible:
                configs[scope][LEVEL] = ALWAYS_INCOMPATIBLE
            return StoredConfigs(
                configs,
                found.group,
                found.default_level,
                inherits_levels=True,
                severities=found.severities,
                frozen=found.frozen,
            )
        # Confluent's API shows only the outcome, which stands in for the config that it came from.
        context = names.context_scope(subject)
        own = {subject: self._config_in_force(subject)} if self.config(subject) else {}
        return StoredConfigs({context: self._config_in_force(context), **own})

    def _read_inheritance(self, scope: str) -> Inheritance | None:
        if self._may_be_schemary:
            route = "/api/v1" + path("inheritance", scope or names.absolute(names.DEFAULT_CONTEXT))
            try:
                return self.client.call("GET", route, Inheritance)
            except Unavailable:
                raise
            except (Refused, BadReply) as error:
                # A grant can be missing for one scope alone.
                self._may_be_schemary = isinstance(error, Denied)
        return None

    def _own_config(self, scope: str) -> Config:
        """`GET /config` shows a level for a subject that only inherits one."""
        if names.is_subject(scope) and (found := self._inheritance(scope)):
            return as_config(found.configs[scope]) if scope in found.configs else {}
        return self.config(scope)

    def _versions(self, subject: str) -> Versions:
        """A subject that is read in part must not pass for one that is gone."""
        try:
            return {number: self.client.version(subject, number) for number in sorted(self.client.versions(subject))}
        except NotFound as error:
            raise SchemaryError(f"The registry lists {subject!r} but does not show all of it: {error}") from None


def _if_shown(read: Callable[[], T]) -> T | None:
    """None if the registry has no such thing, or hides it. An outage is never taken for that."""
    try:
        return read()
    except Unavailable:
        raise
    except (Refused, BadReply):
        return None


def target_of(reference: Reference, referrer: str) -> str:
    """The full name of the subject that a reference means."""
    return names.within(names.context_of(referrer), reference.subject)


def reference_to(name: str, target: str, version: int, referrer: str) -> Reference:
    """A reference that leaves the context out if it can, so that it holds in any context."""
    return Reference(name, names.relative_to(names.context_of(referrer), target), version)


def relative(references: Sequence[Reference], referrer: str) -> tuple[Reference, ...]:
    return tuple(reference_to(each.name, target_of(each, referrer), each.version, referrer) for each in references)
