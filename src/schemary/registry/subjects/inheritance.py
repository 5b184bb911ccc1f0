"""The settings that apply to a scope: `model.inheritance`, applied to the stored records."""

from typing import Any, TypeVar

from msgspec.structs import asdict

from schemary.model import inheritance, names, refusals
from schemary.registry.engine.schema_rows import Config, Mode, ModeName, Placement, Scoped
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotPermitted
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

S = TypeVar("S", bound=Scoped)

ALWAYS_INCOMPATIBLE = refusals.ALWAYS_INCOMPATIBLE

_NO_CONFIG = Config(names.GLOBAL_SCOPE)


def group_of(state: State, subject: str) -> str:
    placement = state.get(Placement, subject)
    return placement.group if placement else names.DEFAULT_GROUP


def chain(state: State, kind: type[S], scope: str) -> list[S]:
    """The records that bear on a scope, nearest first: subject, group, context, all contexts."""
    if not (rows := state.rows(kind)):
        return []
    return [rows[key] for key in inheritance.scopes_for(scope, group_of(state, scope)) if key in rows]


def nearest(state: State, kind: type[S], scope: str, field: str) -> tuple[Any, str | None]:
    """The value of one setting and the scope that set it, or two Nones."""
    for row in chain(state, kind, scope):
        if (value := getattr(row, field)) is not None:
            return value, row.scope
    return None, None


def config_for(state: State, scope: str) -> Config:
    """With no level if none is set anywhere: see `default_level`."""
    if not state.rows(Config):
        return _NO_CONFIG
    known = state.derived(_no_configs, Config, Placement)
    return known.get(scope) or known.put(scope, _inherited(state, scope), len(scope) + 300)


def _no_configs(state: State) -> SizedCache[str, Config]:
    return SizedCache(16_000_000, seconds=IDLE_SECONDS)


def _inherited(state: State, scope: str) -> Config:
    settings = inheritance.merge(map(asdict, chain(state, Config, scope)))
    return Config(**settings) if settings else _NO_CONFIG


def default_level(state: State, scope: str, format: str = "AVRO") -> str:
    placement = state.get(Placement, scope)
    return inheritance.default_level(format, placement.default_level if placement else None)


def common_level(level: str) -> str:
    """A level as the dialects other than Pulsar name it."""
    return "FULL_TRANSITIVE" if level == ALWAYS_INCOMPATIBLE else level


def mode_for(state: State, scope: str) -> ModeName:
    rows = chain(state, Mode, scope)
    return rows[0].mode if rows else inheritance.DEFAULT_MODE


def require_writable(state: State, scope: str) -> None:
    if mode_for(state, scope) in ("READONLY", "READONLY_OVERRIDE"):
        raise NotPermitted(f"Nothing can be changed in {names.describe(scope)}: it is in read-only mode")


def follow_alias(tx: Transaction, name: str) -> str:
    """The subject that a name stands for, by one hop at most."""
    config = tx.state.get(Config, name)
    if not (config and config.alias):
        return name
    subject = names.within(names.context_of(name), config.alias)
    tx.aliases[subject] = name
    return subject


def require_open(state: State, subject: str) -> None:
    """For adding to a subject other than by an import."""
    require_writable(state, subject)
    if (mode := mode_for(state, subject)) != "READWRITE":
        raise NotPermitted(f"Subject '{subject}' is in {mode} mode, where only an import can add to it")
