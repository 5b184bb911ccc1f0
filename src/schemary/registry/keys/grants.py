"""Who may do what with keys.

Serializers make their own KEKs and DEKs, so a subject's ACLs are enough for that, unless an ACL on the KEK denies it.
ACLs on the KEK give the rest. Whatever decides what the server sends to a KMS needs the admin area `keys`: the server's
credentials may open more keys than the caller's.
"""

from collections.abc import Mapping

from schemary.model.secrets import is_secret_parameter
from schemary.registry.engine.caller import Action
from schemary.registry.engine.transaction import Transaction
from schemary.registry.keys.rows import KekRow
from schemary.registry.security import access


def may(tx: Transaction, action: Action, kek: str) -> bool:
    return access.has_grant(tx.state, tx.caller, action, "KEK", kek)


def require(tx: Transaction, action: Action, kek: str) -> None:
    access.require_grant(tx.state, tx.caller, action, "KEK", kek)


def is_denied(tx: Transaction, action: Action, kek: str) -> bool:
    return access.is_denied(tx.state, tx.caller, action, "KEK", kek)


def require_as_serializer(tx: Transaction, action: Action, kek: str) -> None:
    """A request for a KEK names no subject, so the grant on any subject will do."""
    if not tx.caller.unrestricted and (
        is_denied(tx, action, kek) or not access.allows_some(tx.state, tx.caller, action)
    ):
        require(tx, action, kek)


def may_create_some(tx: Transaction) -> bool:
    state, caller = tx.state, tx.caller
    return (
        caller.unrestricted
        or access.allows_some(state, caller, "write")
        or access.grants_some(state, caller, "alter", "KEK")
    )


def require_on_deks(tx: Transaction, action: Action, kek: str, subject: str) -> None:
    tx.require(action, subject)
    if is_denied(tx, action, kek):
        require(tx, action, kek)


def may_get_deks(tx: Transaction, kek: str, subject: str) -> bool:
    """Wrapped, that is. A producer needs them as much as a consumer."""
    return (tx.may("read", subject) or tx.may("write", subject)) and not is_denied(tx, "read", kek)


def require_sharing(tx: Transaction) -> None:
    tx.require_admin("alter", "keys")


def shown_props(tx: Transaction, kek: KekRow, *, secrets: bool = False) -> Mapping[str, str]:
    """A secret is left out, never masked: a serializer would take the mask for the secret, and wrap DEKs with it.

    No serializer needs those of a shared KEK, so they are shown only when `secrets` asks for them.
    """
    is_entitled = may(tx, "read", kek.name) and (not kek.shared or (secrets and tx.may_admin("read", "keys")))
    # A secret is empty after --secret-key-lost.
    return {name: text for name, text in kek.props.items() if not is_secret_parameter(name) or (text and is_entitled)}


def withheld_props(tx: Transaction, kek: KekRow, *, secrets: bool = False) -> dict[str, str]:
    shown = shown_props(tx, kek, secrets=secrets)
    return {name: text for name, text in kek.props.items() if text and name not in shown}
