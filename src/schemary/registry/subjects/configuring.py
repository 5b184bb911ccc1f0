"""Reading and changing the config, mode and policy of a scope."""

from collections.abc import Mapping
from typing import Any, cast, get_args

import msgspec
from msgspec.structs import asdict, replace

from schemary.contracts.admission.checking import unparsable
from schemary.formats.levels import LEVELS
from schemary.model import names
from schemary.model.contracts import checked_metadata, checked_rules
from schemary.model.inheritance import DEFAULT_MODE
from schemary.model.refusals import require_valid_rules
from schemary.model.secrets import for_audit
from schemary.registry.engine.caller import Action
from schemary.registry.engine.schema_rows import Config, Mode, ModeName, Policy, Scoped
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import ConfigNotSet, InvalidLevel, InvalidMode, ModeNotSet, NotPermitted, SubjectNotFound
from schemary.registry.subjects import queries
from schemary.registry.subjects.inheritance import (
    ALWAYS_INCOMPATIBLE,
    config_for,
    default_level,
    mode_for,
    require_writable,
)

_ALWAYS_SET = ("", names.GLOBAL_SCOPE)
"""These scopes answer with the defaults when they have no record."""


def require(tx: Transaction, action: Action, scope: str) -> None:
    """A subject's settings are the subject's to grant; all others are the registry's."""
    tx.require(action, scope if names.is_subject(scope) else None)


def get_config(tx: Transaction, scope: str, *, inherited: bool) -> Config:
    """The level is always filled in."""
    require(tx, "describe_configs", scope)
    config = config_for(tx.state, scope) if inherited else tx.state.get(Config, scope)
    if config is None and scope not in _ALWAYS_SET:
        raise ConfigNotSet(scope)
    return _with_level(tx, scope, config or Config(scope))


def update_config(tx: Transaction, scope: str, changes: Mapping[str, Any], *, copied: bool = False) -> Config:
    """Set the named fields of `Config`. None clears one. Rules that are `copied` from a registry need not parse."""
    require(tx, "alter_configs", scope)
    changes = {
        name: _CHECKS[name](value) if name in _CHECKS and value is not None else value
        for name, value in changes.items()
    }
    require_writable(tx.state, scope)
    old = tx.state.get(Config, scope) or Config(scope)
    for name in ("default_rule_set", "override_rule_set"):
        if changes.get(name) not in (None, getattr(old, name)) and not copied:
            key = "config rules", msgspec.json.encode(changes[name])
            require_valid_rules(tx.compute(key, unparsable, changes[name], costly=False))
    config = replace(old, **changes)
    _set(tx, Config, scope, None if config == Config(scope) else config)
    return config


def delete_config(tx: Transaction, scope: str) -> Config:
    """Return what it was."""
    require(tx, "alter_configs", scope)
    old = tx.state.get(Config, scope)
    if old is None and scope not in _ALWAYS_SET:
        raise SubjectNotFound(scope)
    require_writable(tx.state, scope)
    result = _with_level(tx, scope, old or Config(scope))
    _set(tx, Config, scope, None)
    return result


def update_policy(tx: Transaction, scope: str, changes: Mapping[str, Any]) -> None:
    """Set the named fields of `Policy`. None clears one."""
    require(tx, "alter_configs", scope)
    require_writable(tx.state, scope)
    policy = replace(tx.state.get(Policy, scope) or Policy(scope), **changes)
    _set(tx, Policy, scope, None if policy == Policy(scope) else policy)


def get_mode(tx: Transaction, scope: str, *, inherited: bool) -> ModeName:
    require(tx, "describe_configs", scope)
    if inherited:
        return mode_for(tx.state, scope)
    own = tx.state.get(Mode, scope)
    if own is None and scope not in _ALWAYS_SET:
        raise ModeNotSet(scope)
    return own.mode if own else DEFAULT_MODE


def set_mode(tx: Transaction, scope: str, name: str | None, *, force: bool) -> None:
    """Entering IMPORT needs a scope with no live subjects, unless it is forced. Confluent also erases the soft-deleted
    ones then, but records may still carry their IDs.
    """
    require(tx, "alter_configs", scope)
    mode = None if name is None else cast(ModeName, name.upper())
    if mode is not None and mode not in get_args(ModeName):
        raise InvalidMode(f"The mode '{name}' is not valid. The modes are READWRITE, READONLY and IMPORT.")
    if mode == "FORWARD" and scope != names.GLOBAL_SCOPE:
        raise InvalidMode(f"FORWARD mode can be set only on {names.GLOBAL_SCOPE}")
    if mode == "IMPORT" and mode_for(tx.state, scope) != "IMPORT" and not force:
        _require_no_live_subjects(tx, scope)
    _set(tx, Mode, scope, Mode(scope, mode) if mode else None)


def delete_mode(tx: Transaction, scope: str, *, recursive: bool) -> ModeName | None:
    """Return what it was. `recursive` also clears the modes of a context's subjects."""
    require(tx, "alter_configs", scope)
    old = tx.state.get(Mode, scope)
    if old is None and scope not in _ALWAYS_SET and not recursive:
        raise SubjectNotFound(scope)
    _set(tx, Mode, scope, None)
    if recursive and not names.is_subject(scope):
        for inner in [key for key in tx.state.rows(Mode) if names.context_of(key) == names.context_of(scope)]:
            require(tx, "alter_configs", inner)
            _set(tx, Mode, inner, None)
    return old.mode if old else DEFAULT_MODE if scope in _ALWAYS_SET else None


def _with_level(tx: Transaction, scope: str, config: Config) -> Config:
    level = config_for(tx.state, scope).compatibility_level or default_level(tx.state, scope)
    return replace(config, compatibility_level=level)


def _require_no_live_subjects(tx: Transaction, scope: str) -> None:
    state = tx.state
    if names.is_subject(scope):
        subjects = [scope] if scope in state.subjects else []
    else:
        subjects = list(queries.names_with(state, names.ANY_CONTEXT if scope == names.GLOBAL_SCOPE else scope))
    if any(queries.live(state.subjects[subject]) for subject in subjects):
        raise NotPermitted(
            f"Cannot import since found existing subjects in {names.describe(scope)}. "
            "To import all the same, force it (force=true, or --force)."
        )


def _set(tx: Transaction, kind: type[Scoped], scope: str, new: Scoped | None) -> None:
    old = tx.state.get(kind, scope)
    if old == new:
        return
    if new:
        tx.put(new)
    elif old:
        tx.erase(old)
    subject, target = (scope, None) if names.is_subject(scope) else (None, names.describe(scope))
    action = f"{kind.table}.{'set' if new else 'delete'}"
    tx.audit(action, subject, target=target, before=_for_audit(old), after=_for_audit(new))


def _for_audit(row: Scoped | None) -> dict[str, Any] | None:
    if row is None:
        return None
    return for_audit({name: value for name, value in asdict(row).items() if value is not None and name != "scope"})


def _level(text: str) -> str:
    if text.upper() not in (*LEVELS, ALWAYS_INCOMPATIBLE):
        raise InvalidLevel(f"Invalid compatibility level '{text}'. The levels are {', '.join(LEVELS)}.")
    return text.upper()


def _policy(text: str) -> str:
    if text.upper() not in ("STRICT", "LENIENT"):
        raise InvalidLevel(f"The compatibility policy '{text}' is not valid. The policies are STRICT and LENIENT.")
    return text.upper()


_CHECKS: dict[str, Any] = {
    "compatibility_level": _level,
    "compatibility_policy": _policy,
    "alias": names.checked_scope,
    "default_metadata": checked_metadata,
    "override_metadata": checked_metadata,
    "default_rule_set": checked_rules,
    "override_rule_set": checked_rules,
}
