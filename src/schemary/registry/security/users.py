"""Users and their API tokens. Only hashes are stored, and none is ever audited or returned."""

from schemary.model.errors import Invalid
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.rows import Row
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, Forbidden, NotFound

FIRST_USER = "admin"
MAX_TOKENS = 100
"""For each user."""


class User(Row, frozen=True):
    table = "user"

    name: str
    password_hash: str
    created_at: int
    superuser: bool = False

    @property
    def key(self) -> str:
        return self.name


class Token(Row, frozen=True):
    table = "token"

    id: str
    user: str
    digest: str
    description: str
    created_at: int
    expires_at: int | None = None

    @property
    def key(self) -> str:
        return self.id


_BY_USER = Index(Token, lambda token: (token.user,))


def checked_name(noun: str, name: str) -> str:
    if not name or len(name) > 256 or not name.isprintable() or ":" in name or name == "*":
        raise Invalid(f"A {noun}'s name has 1 to 256 printable characters and no colon, and is not *")
    return name


def user_named(tx: Transaction, name: str) -> User:
    if user := tx.state.get(User, name):
        return user
    raise NotFound(f"There is no user '{name}'")


def require_control(tx: Transaction, name: str) -> None:
    """Users look after their own password and tokens. A token cannot, or revoking a stolen one would not be enough."""
    if not (tx.caller.principal == name and tx.caller.signed_in_by == "password"):
        tx.require_admin("alter", "users")
        require_rank(tx, superuser=user_named(tx, name).superuser)


def create_user(tx: Transaction, name: str, password_hash: str, *, superuser: bool) -> User:
    tx.require_admin("alter", "users")
    require_rank(tx, superuser=superuser)
    if tx.state.get(User, checked_name("user", name)):
        raise Conflict(f"The user '{name}' already exists")
    tx.put(user := User(name, password_hash, tx.now, superuser))
    tx.audit("user.create", target=f"User:{name}", after={"superuser": superuser})
    return user


def has_superuser(tx: Transaction) -> bool:
    return any(user.superuser for user in tx.state.rows(User).values())


def add_token(tx: Transaction, token: Token) -> None:
    require_control(tx, token.user)
    if len(tx.state.find(_BY_USER, token.user)) >= MAX_TOKENS:
        raise Conflict(f"'{token.user}' has {MAX_TOKENS} tokens, which is the limit. Revoke one first.")
    tx.put(token)
    tx.audit("token.create", target=f"User:{token.user}", after={"id": token.id, "expires_at": token.expires_at})


def tokens(tx: Transaction) -> list[Token]:
    """The caller's own, or with the grant everyone's."""
    everyone = tx.may_admin("describe", "users")
    found = [token for token in tx.state.rows(Token).values() if everyone or _is_own(tx, token)]
    return sorted(found, key=lambda token: (token.user, token.created_at))


def revoke_token(tx: Transaction, id: str) -> None:
    token = tx.state.get(Token, id)
    if not (token and _is_own(tx, token)):
        tx.require_admin("alter", "users")
        if token is None:
            raise NotFound("There is no token with that ID")
        require_control(tx, token.user)
    _revoke(tx, token)


def revoke_tokens_of(tx: Transaction, name: str) -> None:
    for token in list(tx.state.find(_BY_USER, name)):
        _revoke(tx, token)


def _revoke(tx: Transaction, token: Token) -> None:
    tx.erase(token)
    tx.audit("token.revoke", target=f"User:{token.user}", before={"id": token.id})


def _is_own(tx: Transaction, token: Token) -> bool:
    # An identity provider's user is not the stored user of the same name.
    return token.user == tx.caller.principal and tx.caller.signed_in_by in ("password", "token")


def require_rank(tx: Transaction, *, superuser: bool) -> None:
    if superuser and not tx.caller.unrestricted:
        raise Forbidden("Only a superuser can create or change a superuser")


def is_namesakes(state: State, row: Row) -> bool:
    """Whether a row that is being restored is a token of a user whose name this registry has given to its own.

    A backup has its tokens before its users, so a user who is here already did not come from it.
    """
    return isinstance(row, Token) and state.get(User, row.user) is not None and state.get(Token, row.id) is None
