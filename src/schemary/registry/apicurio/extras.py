"""What an export carries beyond Apicurio's own model: data contracts, and the settings that are not its rules.

Secrets in them are encrypted with the registry's key, as they are in a backup.
"""

from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from schemary.formats.severities import Severity
from schemary.model import names
from schemary.model.contracts import Metadata, RuleSet
from schemary.registry.apicurio.errors import InvalidArchive
from schemary.registry.engine.encryption import KeyNeeded
from schemary.registry.engine.schema_rows import Config, Mode, ModeName, Policy
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import configuring, severities
from schemary.registry.subjects.inheritance import config_for, nearest

S = TypeVar("S", bound=Struct)


class Contract(Struct, frozen=True, omit_defaults=True, rename="camel"):
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None


class Sealed(Struct, Generic[S], frozen=True, omit_defaults=True):
    value: S
    encrypted: bool = False


class Settings(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Those in force for a subject or a context, whichever scope sets them."""

    config: Sealed[Config] | None = None
    auto_update: bool | None = None
    validation_enforced: bool | None = None
    severities: dict[str, Severity] = {}
    mode: ModeName | None = None
    """Only a subject's own. A context's says what is being done to that registry, such as moving away from it."""


NO_CONTRACT, NO_SETTINGS = Contract(), Settings()


def sealed(state: State, value: S) -> Sealed[S]:
    encrypted = state.wiring.tables.encryption.encrypted(value)
    return Sealed(encrypted or value, encrypted is not None)


def opened(state: State, given: Sealed[S]) -> S:
    try:
        return state.wiring.tables.encryption.decrypted(given.value) if given.encrypted else given.value
    except KeyNeeded:
        raise InvalidArchive(
            "The archive has secrets that are encrypted with the key of the registry that exported it. Give this "
            "registry the same --secret-key-file, or copy with `schemary migrate` from that registry's URL."
        ) from None


def settings_of(state: State, scope: str) -> Settings:
    config, mode = _config(state, scope), state.get(Mode, scope)
    return Settings(
        sealed(state, config) if config != Config("") else None,
        nearest(state, Policy, scope, "auto_update")[0],
        nearest(state, Policy, scope, "validation_enforced")[0],
        dict(severities.in_force(state, scope)),
        mode.mode if mode and names.is_subject(scope) else None,
    )


def apply(tx: Transaction, scope: str, wanted: Settings) -> None:
    """Sets only what the scope does not already inherit."""
    state = tx.state
    if wanted.config and (config := opened(state, wanted.config)) != _config(state, scope):
        fields = asdict(replace(config, compatibility_level=None))
        changes = {name: value for name, value in fields.items() if value is not None and name != "scope"}
        configuring.update_config(tx, scope, changes, copied=True)
    for name, value in (("auto_update", wanted.auto_update), ("validation_enforced", wanted.validation_enforced)):
        if value not in (None, nearest(state, Policy, scope, name)[0]):
            configuring.update_policy(tx, scope, {name: value})
    if differing := dict(wanted.severities.items() - severities.in_force(state, scope).items()):
        severities.update(tx, scope, differing)
    if wanted.mode and names.is_subject(scope):
        configuring.set_mode(tx, scope, wanted.mode, force=True)


def _config(state: State, scope: str) -> Config:
    """Without the level, which is Apicurio's COMPATIBILITY rule."""
    own = state.get(Config, scope)
    return replace(config_for(state, scope), scope="", compatibility_level=None, alias=own.alias if own else None)
