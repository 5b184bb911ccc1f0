"""`schemary security acl`."""

import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import astuple

from schemary.api.security import AclBody, AclFilter, Ruling
from schemary.cli.connection import connection_options, reason_option
from schemary.cli.groups import Group
from schemary.cli.options import F, list_option, stacked
from schemary.cli.output import format_option, note, print_data, print_table, printable
from schemary.cli.security.shared import ROLE, as_principal, client
from schemary.cli.terminal import confirm, no_confirm_option

_SIDES = ("allow", "deny")
_HEADERS = ("PRINCIPAL", "HOST", "RESOURCE-TYPE", "RESOURCE-NAME", "RESOURCE-PATTERN-TYPE", "OPERATION", "PERMISSION")


class AclRow(Struct):
    principal: str
    host: str
    resource_type: str
    resource_name: str
    resource_pattern_type: str
    operation: str
    permission: str


def row_of(acl: AclBody | AclFilter) -> AclRow:
    fields = acl.principal, acl.host, acl.resource_type, acl.resource, acl.pattern_type, acl.operation, acl.permission
    return AclRow(*(field or "" for field in fields))


def print_acls(rows: Sequence[AclRow]) -> None:
    print_table([*_HEADERS, "ERROR"], [[*astuple(row), ""] for row in rows])


def _refuse_kafka(ctx: click.Context, param: click.Parameter, value: Any) -> None:
    """Ignoring one of these would widen a filter, and `delete` would take rules that were not meant."""
    if param.name == "subsystem" and "registry" in ",".join(value).lower().replace(" ", "").split(","):
        return
    if value and not ctx.resilient_parsing:
        raise click.BadParameter("Schemary keeps only the registry's rules. Manage Kafka's with your brokers' tools.")


_kafka_option = partial(click.option, hidden=True, expose_value=False, callback=_refuse_kafka)


def _selection() -> Callable[[F], F]:
    return stacked(
        connection_options,
        *(list_option(f"--{side}-principal", help=f"Users, or Group:NAME, to {side}.") for side in _SIDES),
        *(list_option(f"--{side}-role", help=f"Roles to {side}.") for side in _SIDES),
        *(list_option(f"--{side}-host", help=f"Addresses to {side}.", metavar="IP") for side in _SIDES),
        click.option("--registry-global", is_flag=True, help="The registry as a whole, and so every subject."),
        list_option("--registry-subject", help="Subjects; * for all."),
        list_option(
            "--admin",
            help="users, acls, audit, backups, keys, settings, sightings, standby, usage, webhooks or exporters.",
            metavar="AREA",
        ),
        list_option("--connection", help="The console's connections."),
        list_option("--kek", help="Key encryption keys; * for all."),
        click.option(
            "--resource-pattern-type",
            type=click.Choice(["literal", "prefixed", "any", "match"], case_sensitive=False),
            help="Literal when creating and any when filtering, by default. match finds the ACLs that cover a name.",
        ),
        list_option("--operation", help="all, read, write, delete, describe, alter, describe_configs, alter_configs."),
        _kafka_option("--cluster", is_flag=True),
        *(_kafka_option(flag) for flag in ("--topic", "--group", "--transactional-id")),
    )


def _filter_options() -> Callable[[F], F]:
    return stacked(
        click.option("-f", "--print-filters", is_flag=True, help="Print the filters too."),
        _kafka_option("--subsystem", multiple=True),
        _selection(),
    )


def _combinations(chosen: dict[str, Any]) -> list[AclFilter]:
    """Every combination of the flags, with None for what they leave open."""
    who: list[tuple[str | None, str | None, str | None]] = []
    for side in _SIDES:
        principals = [*map(as_principal, chosen[f"{side}_principal"]), *(f"{ROLE}:{r}" for r in chosen[f"{side}_role"])]
        if principals or chosen[f"{side}_host"]:
            who += product(_or_open(principals), _or_open(chosen[f"{side}_host"]), [side.upper()])
    kinds = {"SUBJECT": "registry_subject", "ADMIN": "admin", "CONNECTION": "connection", "KEK": "kek"}
    what: list[tuple[str | None, str | None]] = [(kind, name) for kind, flag in kinds.items() for name in chosen[flag]]
    what += [("REGISTRY", None)] if chosen["registry_global"] else []
    operations = [re.sub("[-_]?CONFIGS", "_CONFIGS", text.upper()) for text in chosen["operation"]]
    pattern = chosen["resource_pattern_type"] and chosen["resource_pattern_type"].upper()
    return [
        # The registry has no name to be a prefix of, so one command can cover it and a prefix of subjects.
        AclFilter(principal, name, kind, None if kind == "REGISTRY" else pattern, host, operation, permission)
        for principal, host, permission in who or [(None, None, None)]
        for kind, name in what or [(None, None)]
        for operation in _or_open(operations)
    ]


def _or_open(values: Sequence[str]) -> Sequence[str | None]:
    return values or (None,)


def _matches(filters: Sequence[AclFilter]) -> list[AclBody]:
    security = client()
    return list({astuple(found): found for wanted in filters for found in security.acls(wanted)}.values())


def _report(filters: Sequence[AclFilter], key: str, found: Sequence[AclBody], *, print_filters: bool) -> None:
    rows = [row_of(rule) for rule in found]
    if not print_data({"filters": [row_of(wanted) for wanted in filters] if print_filters else [], key: rows}):
        if print_filters:
            click.echo("FILTERS")
            print_acls([row_of(wanted) for wanted in filters])
            click.echo(f"\n{key.upper()}")
        print_acls(rows)


@click.group(cls=Group, example="schemary security acl list", aliases={"describe": "list"})
def acl() -> None:
    """Manage the ACLs that authorize requests."""


@acl.command(
    example="schemary security acl create --allow-principal billing --operation read,write \\\n"
    "  --registry-subject billing- --resource-pattern-type prefixed"
)
@format_option(AclRow)
@reason_option
@_selection()
def create(**chosen: Any) -> None:
    """Create an ACL for every combination of the flags."""
    rules = []
    for one in _combinations(chosen):
        if not (one.principal and one.permission and one.resource_type and one.operation):
            raise click.UsageError("A rule needs a principal or a role, a resource, and --operation.")
        pattern, host = one.pattern_type or "LITERAL", one.host or "*"
        rules.append(
            AclBody(one.principal, one.resource or "", one.resource_type, pattern, host, one.operation, one.permission)
        )
    client().create_acls(rules)
    rows = [row_of(rule) for rule in rules]
    if not print_data(rows):
        print_acls(rows)


@acl.command("list", example="schemary security acl list --allow-principal billing")
@format_option(AclRow)
@_filter_options()
def list_acls(print_filters: bool, **chosen: Any) -> None:
    """List the ACLs that match. A flag that is left out matches everything."""
    filters = _combinations(chosen)
    _report(filters, "matches", _matches(filters), print_filters=print_filters)


@acl.command(example="schemary security acl delete --allow-principal billing --operation write")
@click.option("-d", "--dry", is_flag=True, help="Only show what would be deleted.")
@no_confirm_option
@format_option(AclRow)
@reason_option
@_filter_options()
def delete(dry: bool, no_confirm: bool, print_filters: bool, **chosen: Any) -> None:
    """Delete the ACLs that match. A flag that is left out matches everything."""
    filters = _combinations(chosen)
    found = _matches(filters)
    if dry or not found:
        _report(filters, "matches", found, print_filters=print_filters)
        return
    if not no_confirm:
        for rule in found:
            note(printable("  " + " ".join(astuple(row_of(rule)))))
        confirm("Delete these rules?")
    _report(filters, "deletions", client().delete_acls(found), print_filters=print_filters)


@acl.command(
    example="schemary security acl check --principal billing --operation write --registry-subject orders-value"
)
@click.option("--principal", help="By default, you.")
@click.option("--operation", required=True)
@click.option("--registry-subject", help="Without it, the question is about the registry.")
@click.option("--host", help="The address that the principal connects from. By default, yours.")
@click.option("--group", multiple=True, help="A group of a single sign-on user. Repeat it for several.")
@format_option(Ruling)
@connection_options
def check(
    principal: str | None, operation: str, registry_subject: str | None, host: str | None, group: tuple[str, ...]
) -> None:
    """Say whether a principal may do something, and which ACL decides. Exits 1 if not."""
    question = {"principal": principal, "operation": operation, "resource": registry_subject, "host": host}
    ruling = client().may({**question, "group": list(group)})
    if not print_data(ruling):
        click.echo(f"{'Allowed' if ruling.allowed else 'Refused'}. {printable(ruling.reason)}")
        if ruling.rule:
            print_acls([row_of(ruling.rule)])
    sys.exit(not ruling.allowed)
