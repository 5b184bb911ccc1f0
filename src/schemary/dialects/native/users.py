"""Users and API tokens."""

from schemary.api.security import Me, NewPassword, NewToken, NewUser, TokenBody, UserBody
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.security import accounts, users
from schemary.registry.security.acls import ROLE
from schemary.registry.security.roles import principals_of
from schemary.registry.security.users import Token, User
from schemary.web.auth.authenticator import new_token, token_digest
from schemary.web.auth.proxies import Client
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes, on_admin

routes = Routes()


@routes.add("GET", "/me", SIGNED_IN, reply=Me)
def me(tx: Transaction, request: Request) -> Me:
    """Get who the caller is."""
    caller = tx.caller
    principals = principals_of(tx.state, f"User:{caller.principal}", caller.groups)
    roles = sorted(name.removeprefix(f"{ROLE}:") for name in principals if name.startswith(f"{ROLE}:"))
    return Me(caller.principal, caller.signed_in_by, caller.unrestricted, roles)


@routes.add("GET", "/users", on_admin("describe", "users"), reply=list[UserBody])
def list_users(tx: Transaction, request: Request) -> list[UserBody]:
    """List users."""
    return [_user(user) for _, user in sorted(tx.state.rows(User).items())]


@routes.add("POST", "/users", on_admin("alter", "users"), body=NewUser, reply=UserBody)
async def create_user(tx: Transaction, request: Request) -> UserBody:
    """Create a user."""
    body = request.json(NewUser)
    _require_passwords(request)
    hashed = await request.services.authenticator.passwords.hash(body.password)
    return _user(
        await request.decide(tx, lambda tx: users.create_user(tx, body.name, hashed, superuser=body.superuser))
    )


@routes.add("PUT", "/users/{name}/password", SIGNED_IN, body=NewPassword)
async def set_password(tx: Transaction, request: Request) -> None:
    """Change a password, which revokes the user's tokens and ends its sessions.

    One's own needs `current_password`. Another's needs `alter` on the admin resource `users`.
    """
    name, passwords = request.params["name"], request.services.authenticator.passwords
    users.require_control(tx, name)
    body, user, proven = request.json(NewPassword), tx.state.get(User, name), None
    if user and body.current_password and accounts.is_own_password(tx, name):
        client = Client(request.host, forwarded_for=request.header("x-forwarded-for"))
        proven = user if await passwords.match(name, body.current_password, user.password_hash, client) else None
    hashed = await passwords.hash(body.password)
    await request.decide(tx, lambda tx: accounts.set_password(tx, name, hashed, proven=proven))


@routes.add("DELETE", "/users/{name}", on_admin("alter", "users"))
def delete_user(tx: Transaction, request: Request) -> None:
    """Delete a user, with its tokens, sessions, role memberships and ALLOW ACLs."""
    accounts.delete_user(tx, request.params["name"])


@routes.add("GET", "/tokens", SIGNED_IN, reply=list[TokenBody])
def list_tokens(tx: Transaction, request: Request) -> list[TokenBody]:
    """List API tokens: one's own, or with `describe` on the admin resource `users` everyone's."""
    return [_token(token) for token in users.tokens(tx)]


@routes.add("POST", "/tokens", SIGNED_IN, body=NewToken, reply=TokenBody)
def create_token(tx: Transaction, request: Request) -> TokenBody:
    """Create an API token that acts as its user. The reply is the only place that shows it."""
    body, (id, text) = request.json(NewToken), new_token()
    expires_at = body.expires_in_seconds and tx.now + 1000 * body.expires_in_seconds
    token = Token(id, body.user or tx.caller.principal, token_digest(text), body.description, tx.now, expires_at)
    _require_passwords(request)
    users.add_token(tx, token)
    return _token(token, text)


@routes.add("DELETE", "/tokens/{id}", SIGNED_IN)
def revoke_token(tx: Transaction, request: Request) -> None:
    """Revoke an API token."""
    users.revoke_token(tx, request.params["id"])


def _require_passwords(request: Request) -> None:
    if why_not := request.services.authenticator.why_no_passwords:
        raise Conflict(why_not)


def _user(user: User) -> UserBody:
    return UserBody(user.name, user.superuser, user.created_at)


def _token(token: Token, text: str | None = None) -> TokenBody:
    return TokenBody(token.id, token.user, token.description, token.created_at, token.expires_at, text)
