"""`schemary security`: rules, roles, users and tokens."""

import sys
from collections.abc import Sequence

import click
from msgspec import Struct

from schemary.api.security import AclFilter, NewToken, NewUser, TokenBody, UserBody
from schemary.cli.connection import connection
from schemary.cli.groups import Group
from schemary.cli.options import list_option, parse_seconds
from schemary.cli.output import format_option, note, print_data, print_result, print_rows, print_table, printable
from schemary.cli.security.acl import acl, print_acls, row_of
from schemary.cli.security.shared import ROLE, admin_options, as_principal, client, shown_time
from schemary.cli.terminal import confirm, no_confirm_option


class Member(Struct):
    name: str
    principal_type: str


class Roles(Struct):
    roles: list[str]


def _members(principals: Sequence[str]) -> list[Member]:
    return [Member(*reversed(as_principal(principal).split(":", 1))) for principal in principals]


def _password(given: str | None) -> str:
    if given is None and sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    password = sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n") if given is None else given
    if not password:
        raise click.UsageError("The password is empty. Give it with --password, or as a line on stdin.")
    return password


@click.group(cls=Group, commands=[acl], example="schemary security user create billing")
def security() -> None:
    """Manage ACLs, roles, users and API tokens."""


@security.group(
    example="schemary security role create readers", aliases={"add": "assign", "info": "describe", "remove": "unassign"}
)
def role() -> None:
    """Give rules to several principals at once."""


@role.command("create", example="schemary security role create readers")
@click.argument("name")
@format_option(Roles)
@admin_options(changes=True)
def create_role(name: str) -> None:
    """Create a role."""
    client().create_role(name)
    print_result(Roles([name]), f'Successfully created role "{printable(name)}".')


@role.command("delete", example="schemary security role delete readers")
@click.argument("name")
@no_confirm_option
@format_option(Roles)
@admin_options(changes=True)
def delete_role(name: str, no_confirm: bool) -> None:
    """Delete a role and its ACLs."""
    security = client()
    if not no_confirm:
        members = len(security.role(name).members)
        confirm(f'Delete the role "{printable(name)}" and its rules? Its members: {members}.')
    security.delete_role(name)
    print_result(Roles([name]), f'Successfully deleted role "{printable(name)}".')


@role.command(example="schemary security role assign readers --principal billing,Group:analysts")
@click.argument("name")
@list_option("--principal", help="Users, or Group:NAME.")
@format_option(Member)
@admin_options(changes=True)
def assign(name: str, principal: list[str]) -> None:
    """Add members to a role."""
    client().change_members(name, add=_some(principal))
    print_rows(Member, _members(principal))


@role.command(example="schemary security role unassign readers --principal billing")
@click.argument("name")
@list_option("--principal", help="Users, or Group:NAME.")
@format_option(Member)
@admin_options(changes=True)
def unassign(name: str, principal: list[str]) -> None:
    """Remove members from a role."""
    client().change_members(name, remove=_some(principal))
    print_rows(Member, _members(principal))


def _some(principals: list[str]) -> list[str]:
    if not principals:
        raise click.UsageError("Missing option '--principal'.")
    return principals


@role.command("list", example="schemary security role list --principal billing")
@click.option("--prefix", default="", help="Only roles whose names begin with this.")
@click.option("--principal", help="Only roles that have this member.")
@format_option(Roles)
@admin_options()
def list_roles(prefix: str, principal: str | None) -> None:
    """List roles."""
    found = [role for role in client().roles() if not principal or as_principal(principal) in role.members]
    names = [role.name for role in found if role.name.startswith(prefix)]
    if not print_data(Roles(names)):
        print_table(["NAME"], [[name] for name in names])


@role.command(example="schemary security role describe readers")
@click.argument("name")
@click.option("-m", "--print-members", "members", is_flag=True, help="Only the members.")
@click.option("-p", "--print-permissions", "permissions", is_flag=True, help="Only the ACLs.")
@click.option("-a", "--print-all", "both", is_flag=True, help="Both, which is the default.")
@format_option(Member)
@admin_options()
def describe(name: str, members: bool, permissions: bool, both: bool) -> None:
    """Show a role's ACLs and members."""
    security, both = client(), both or members == permissions
    people = _members(security.role(name).members)
    rules = [row_of(rule) for rule in security.acls(AclFilter(f"{ROLE}:{name}"))]
    if print_data({"permissions": rules, "members": people}):
        return
    if both or permissions:
        click.echo("PERMISSIONS\n" if both else "", nl=False)
        print_acls(rules)
    if both or members:
        click.echo(f"\nPRINCIPALS ({len(people)})\n" if both else "", nl=False)
        print_table(["NAME", "TYPE"], [[person.name, person.principal_type] for person in people])


@security.group(example="schemary security user list")
def user() -> None:
    """Manage the users that sign in with a password."""


@user.command("create", example="schemary security user create billing")
@click.argument("name")
@click.option(
    "-p", "--password", help="If left out, it is asked for or read from stdin, and stays out of your history."
)
@click.option("--superuser", is_flag=True, help="A superuser bypasses all ACLs.")
@click.option("--mechanism", hidden=True, expose_value=False)
@format_option(UserBody)
@admin_options(changes=True, password_flag=False)
def create_user(name: str, password: str | None, superuser: bool) -> None:
    """Create a user. It has no permissions until an ACL grants them."""
    created = client().create_user(NewUser(name, _password(password), superuser))
    print_result(created, f'Created user "{printable(name)}".')


@user.command(example="schemary security user update billing")
@click.argument("name")
@click.option("--new-password", "--password", "password", help="If left out, it is asked for or read from stdin.")
@click.option("--current-password", help="Needed to change your own. By default, the one that you connect with.")
@click.option("--mechanism", hidden=True, expose_value=False)
@admin_options(changes=True, password_flag=False)
def update(name: str, password: str | None, current_password: str | None) -> None:
    """Change a user's password. This revokes its API tokens and ends its console sessions."""
    client().set_password(name, _password(password), current_password or connection().password_of(name))
    click.echo(f'Updated user "{printable(name)}".')


@user.command("delete", example="schemary security user delete billing")
@click.argument("name")
@admin_options(changes=True)
def delete_user(name: str) -> None:
    """Delete a user, with its tokens, role memberships and ALLOW ACLs. Its DENY ACLs stay."""
    client().delete_user(name)
    click.echo(f'Deleted user "{printable(name)}".')


@user.command("list", example="schemary security user list")
@format_option(UserBody)
@admin_options()
def list_users() -> None:
    """List users."""
    users = client().users()
    if not print_data(users):
        print_table(
            ["USERNAME", "SUPERUSER", "CREATED"], [[u.name, u.superuser, shown_time(u.created_at)] for u in users]
        )


@security.group(example="schemary security token create --expires-in 90d", aliases={"revoke": "delete"})
def token() -> None:
    """Manage API tokens, which act as their users."""


@token.command("create", example="schemary security token create billing --description deploys --expires-in 90d")
@click.argument("owner", metavar="[USER]", required=False)
@click.option("-d", "--description", default="", help="What it is for.")
@click.option("--expires-in", metavar="DURATION", help="Such as 12h or 90d. By default it does not expire.")
@format_option(TokenBody)
@admin_options(changes=True)
def create_token(owner: str | None, description: str, expires_in: str | None) -> None:
    """Create a token, for yourself unless a user is named. It is printed once."""
    seconds = None if expires_in is None else int(parse_seconds(expires_in))
    if seconds is not None and seconds < 1:
        raise click.BadParameter("a token lasts at least a second", param_hint="--expires-in")
    created = client().create_token(NewToken(owner, description, seconds))
    note(f"Created token {printable(created.id)}. Use it with -X pass=token:TOKEN; it cannot be shown again.")
    print_result(created, printable(created.token or ""))


@token.command("list", example="schemary security token list")
@format_option(TokenBody)
@admin_options()
def list_tokens() -> None:
    """List tokens, without their secrets."""
    tokens = client().tokens()
    if not print_data(tokens):
        rows = [[t.id, t.user, shown_time(t.created_at), shown_time(t.expires_at), t.description] for t in tokens]
        print_table(["ID", "USER", "CREATED", "EXPIRES", "DESCRIPTION"], rows)


@token.command("delete", example="schemary security token delete 3f2a6c1e7b90")
@click.argument("id")
@admin_options(changes=True)
def delete_token(id: str) -> None:
    """Revoke a token."""
    client().revoke_token(id)
    click.echo("Revoked the token.")
