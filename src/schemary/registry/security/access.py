"""Who is asking, and whether they may. Every dialect's requests are decided here."""

import logging
import time
from collections.abc import Iterable

from prometheus_client import Counter

from schemary.registry.engine.caller import Action, Caller, ResourceType
from schemary.registry.engine.schema_rows import Setting
from schemary.registry.engine.state import State
from schemary.registry.errors import Forbidden
from schemary.registry.security.acls import BY_PRINCIPAL, Acl, CallerAcls
from schemary.registry.security.roles import Role, principals_of

log = logging.getLogger(__name__)

ENFORCING = "schema_registry_enable_authorization"
DECIDED_BY = Acl, Role, Setting
"""An answer holds until a row of one of these kinds changes."""
WAIVED = Counter("schemary_waived_refusals", "Refusals that were only logged, each kind at most once a minute.")

_REMEMBERED = 100_000
_LONGEST_REMEMBERED = 300
"""A name is asked about before it is checked, so it can be as long as a request."""
_logged_at: dict[tuple[str, str, str | None], float] = {}


class _Judge:
    """Remembers its answers. It is dropped whenever an ACL, a role or a setting changes."""

    def __init__(self, state: State) -> None:
        setting = state.get(Setting, ENFORCING)
        self.enforcing = setting is None or setting.value is True
        self.answers: dict[tuple[Caller, Action, str | None], bool] = {}
        self._acls: dict[Caller, CallerAcls] = {}

    def grants(self, state: State, caller: Caller, action: Action, kind: ResourceType, name: str) -> bool:
        acl = self.deciding(state, caller, action, kind, name)
        return acl is not None and acl.permission == "ALLOW"

    def deciding(self, state: State, caller: Caller, action: Action, kind: ResourceType, name: str) -> Acl | None:
        if len(self.answers) + 100 * len(self._acls) > _REMEMBERED:
            self.answers.clear()
            self._acls.clear()
        if caller not in self._acls:
            self._acls[caller] = CallerAcls(
                state, principals_of(state, f"User:{caller.principal}", caller.groups), caller.host
            )
        return self._acls[caller].deciding(action, kind, name)


def is_enforcing(state: State) -> bool:
    return state.derived(_Judge, *DECIDED_BY).enforcing


def allows(state: State, caller: Caller, action: Action, subject: str | None, *, strictly: bool = False) -> bool:
    """`subject` is None for the registry as a whole. `strictly` answers by the ACLs even while they are waived."""
    judge = state.derived(_Judge, *DECIDED_BY)
    answer = judge.answers.get((caller, action, subject))
    if answer is None:
        answer = judge.grants(state, caller, action, "REGISTRY" if subject is None else "SUBJECT", subject or "")
        if len(subject or "") <= _LONGEST_REMEMBERED:
            judge.answers[caller, action, subject] = answer
    return answer or not (strictly or judge.enforcing)


def allows_some(state: State, caller: Caller, action: Action) -> bool:
    """Whether there is a subject, existing or not, that the caller may do this to."""
    return any(allows(state, caller, action, name) for name in _names_to_try(state, caller))


def grants_some(state: State, caller: Caller, action: Action, kind: ResourceType) -> bool:
    return any(has_grant(state, caller, action, kind, name) for name in _names_to_try(state, caller))


def _names_to_try(state: State, caller: Caller) -> Iterable[str]:
    principals = principals_of(state, f"User:{caller.principal}", caller.groups)
    named = {acl.resource for principal in principals for acl in state.find(BY_PRINCIPAL, principal)}
    # The longer name stands for the rest of a prefix, or of all names.
    return (name for each in {"", *named} for name in (each or "*", each + "?"))


def require(state: State, caller: Caller, action: Action, subject: str | None, alias: str | None = None) -> None:
    """`alias` is the name by which the caller came to the subject, whose own name it may have no right to learn."""
    if allows(state, caller, action, subject, strictly=True):
        return
    named = f"the subject that '{alias}' stands for" if alias else f"subject '{subject}'"
    refusal = _refusal(caller, action, "the registry" if subject is None else named)
    if is_enforcing(state):
        raise refusal
    now, kind = time.monotonic(), (caller.principal, action, subject and subject[:_LONGEST_REMEMBERED])
    if now - _logged_at.get(kind, -60) >= 60:
        if len(_logged_at) > _REMEMBERED:
            _logged_at.clear()
        _logged_at[kind] = now
        WAIVED.inc()
        log.warning("Would have been refused, but %s is false: %s", ENFORCING, refusal)


def require_any(state: State, caller: Caller, action: Action, subjects: Iterable[str]) -> None:
    """For what several subjects share. The refusal names one, so this is only for while the ACLs are waived."""
    candidates = list(subjects)
    if not any(allows(state, caller, action, subject, strictly=True) for subject in candidates):
        require(state, caller, action, candidates[0])


def has_grant(state: State, caller: Caller, action: Action, kind: ResourceType, name: str) -> bool:
    """For administration, connections and KEKs, whose ACLs are never waived."""
    return caller.unrestricted or state.derived(_Judge, *DECIDED_BY).grants(state, caller, action, kind, name)


def is_denied(state: State, caller: Caller, action: Action, kind: ResourceType, name: str) -> bool:
    """Whether an ACL forbids it, for what is otherwise allowed by a grant on something else."""
    if caller.unrestricted:
        return False
    acl = state.derived(_Judge, *DECIDED_BY).deciding(state, caller, action, kind, name)
    return acl is not None and acl.permission == "DENY"


def require_grant(state: State, caller: Caller, action: Action, kind: ResourceType, name: str) -> None:
    if not has_grant(state, caller, action, kind, name):
        raise _refusal(caller, action, f"{kind if kind == 'KEK' else kind.lower()} '{name}'")


def _refusal(caller: Caller, action: Action, resource: str) -> Forbidden:
    return Forbidden(f"Forbidden (missing required ACLs): User:{caller.principal} needs {action} on {resource}")
