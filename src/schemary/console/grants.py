"""Where a link or a button would lead the user. Templates ask, so that none leads to a refusal."""

from collections.abc import Callable

from schemary.registry.engine.caller import Action, Caller
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring.connections import Granted
from schemary.registry.security import access


class Grants:
    def __init__(
        self, caller: Caller, granted: Granted, decide: Callable[[Callable[[Transaction], bool]], bool]
    ) -> None:
        """`granted` is the connection that is open."""
        self._caller, self._decide = caller, decide
        # Another registry is asked with the connection's credentials, so no ACL of ours holds there.
        self._is_own, self._manages = granted.connection.own_registry, "manage" in granted.grants

    def hide_subjects(self) -> bool:
        """Whether a list may lack subjects. It does not tell if there are any."""
        return self._is_own and not self._allow(lambda tx: not access.is_enforcing(tx.state))

    def open_subject(self, subject: str) -> bool:
        return not self._is_own or self._allow(lambda tx: tx.may("read", subject))

    def delete_subject(self, subject: str) -> bool:
        return self._allow(lambda tx: tx.may("delete", subject)) if self._is_own else self._manages

    def add_a_subject(self) -> bool:
        if not self._is_own:
            return self._manages
        return self._allow(lambda tx: access.allows_some(tx.state, tx.caller, "write"))

    def on_topic(self, action: Action, topic: str) -> bool:
        """For its validation settings, which go by the ACLs on its value subject."""
        return self._allow(lambda tx: tx.may(action, f"{topic}-value"))

    def on_some_topic(self, action: Action) -> bool:
        return self._allow(lambda tx: access.allows_some(tx.state, tx.caller, action))

    def alter_users(self) -> bool:
        return self._allow(lambda tx: tx.may_admin("alter", "users"))

    def watch_topics(self) -> bool:
        return self._allow(lambda tx: tx.may_admin("write", "usage"))

    def _allow(self, question: Callable[[Transaction], bool]) -> bool:
        return self._caller.unrestricted or self._decide(question)
