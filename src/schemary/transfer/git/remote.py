"""The registry as a folder sees it. With a context chosen, the folder's names are relative to that context."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from schemary.api.confluent import SchemaReply
from schemary.api.inheritance import Inheritance
from schemary.client.base import path
from schemary.client.errors import BadReply, NotFound, Refused, Unavailable
from schemary.client.registry import RegistryClient
from schemary.client.severities import list_severities
from schemary.formats.severities import Severities
from schemary.model import names
from schemary.model.contracts import Reference
from schemary.model.inheritance import DEFAULT_LEVEL
from schemary.transfer.git.manifest import Config, as_config
from schemary.transfer.progress import FanOut

Versions = dict[int, SchemaReply]


class StoredConfigs(NamedTuple):
    """The configs that bear on one subject, by scope."""

    configs: dict[str, Config]
    group: str | None = None
    default_level: str = DEFAULT_LEVEL
    inherits_levels: bool = False
    """Whether a config that sets no level inherits one. In Confluent it gets the default."""
    severities: Mapping[str, Severities] = {}


class Remote:
    def __init__(self, client: RegistryClient, context: str | None, fan_out: FanOut) -> None:
        self.client, self.context, self.fan_out = client, context, fan_out
        self._is_schemary = True
        """Until it turns out otherwise."""
        self._config_in_force = cache(lambda scope: self.config(scope, inherited=True))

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

    def config(self, scope: str, *, inherited: bool = False) -> Config:
        with suppress(NotFound):
            return as_config(self.client.config(scope or None, inherited=inherited))
        return {}

    def configs(self, scopes: Sequence[str]) -> dict[str, Config]:
        return dict(zip(scopes, self.fan_out("Reading settings", self.config, scopes), strict=True))

    def severities(self) -> Mapping[str, Severities] | None:
        """By scope. None if the registry has no such thing."""
        try:
            return list_severities(self.client)
        except Unavailable:
            raise
        except (Refused, BadReply):
            return None

    def stored_configs(self, subject: str) -> StoredConfigs:
        if self._is_schemary:
            try:
                found = self.client.call("GET", "/api/v1" + path("inheritance", subject), Inheritance)
            except Unavailable:
                raise
            except (Refused, BadReply):
                self._is_schemary = False
            else:
                configs = {scope: as_config(body) for scope, body in found.configs.items()}
                return StoredConfigs(
                    configs, found.group, found.default_level, inherits_levels=True, severities=found.severities
                )
        # Confluent's API shows only the outcome, which stands in for the config that it came from.
        context = names.context_scope(subject)
        own = {subject: self._config_in_force(subject)} if self.config(subject) else {}
        return StoredConfigs({context: self._config_in_force(context), **own})

    def _versions(self, subject: str) -> Versions:
        with suppress(NotFound):
            return {number: self.client.version(subject, number) for number in sorted(self.client.versions(subject))}
        return {}


def target_of(reference: Reference, referrer: str) -> str:
    """The full name of the subject that a reference means."""
    return names.within(names.context_of(referrer), reference.subject)


def reference_to(name: str, target: str, version: int, referrer: str) -> Reference:
    """A reference that leaves the context out if it can, so that it holds in any context."""
    return Reference(name, names.relative_to(names.context_of(referrer), target), version)


def relative(references: Sequence[Reference], referrer: str) -> tuple[Reference, ...]:
    return tuple(reference_to(each.name, target_of(each, referrer), each.version, referrer) for each in references)
