"""`schemary connection`: the other registries and Kafka clusters that the server knows, and their environments."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from schemary.api.connections import ConnectionBody, ConnectionTest, ConnectionTestResult, EnvironmentBody
from schemary.cli.connection import connection_options, reason_option
from schemary.cli.groups import Group
from schemary.cli.monitoring.clients import connections_client
from schemary.cli.monitoring.connection_flags import any_given, settings_from, settings_options
from schemary.cli.output import format_option, note, print_data, print_result, print_rows, print_table, printable
from schemary.client.errors import NotFound
from schemary.model.connections import PARTS, Part


@click.group(cls=Group, example="schemary connection list")
def connection() -> None:
    """Manage the server's connections to other registries and to Kafka clusters."""


@connection.command("list", example="schemary connection list")
@format_option(ConnectionBody)
@connection_options
def list_connections() -> None:
    """List the connections that you may view."""
    found = connections_client().connections().connections
    _print(found, found)


@connection.command(example="schemary connection describe local")
@click.argument("name")
@format_option(ConnectionBody)
@connection_options
def describe(name: str) -> None:
    """Show a connection's settings, and which secrets are stored."""
    found = connections_client().connection(name)
    if print_data(found):
        return
    rows: list[list[Any]] = [["registry", "this registry", "", "", "", "", ""]] if found.own_registry else []
    for part in PARTS:
        if end := found.part(part):
            rows.append([part, end.address, end.tls, end.tls and end.verify, end.auth, end.user, end.secrets])
    print_table(["PART", "ADDRESS", "TLS", "VERIFY", "AUTH", "USER", "SECRETS"], rows)


@connection.command(example="schemary connection create staging --registry https://registry.example.com:8081")
@click.argument("name")
@settings_options
@format_option(ConnectionBody)
@reason_option
@connection_options
def create(name: str, **flags: Any) -> None:
    """Create a connection. A file can be -, for stdin."""
    created = connections_client().create(name, settings_from(flags, None))
    _print(created, [created])


@connection.command(example="schemary connection update local --cluster kafka-1:9092,kafka-2:9092")
@click.argument("name")
@settings_options
@format_option(ConnectionBody)
@reason_option
@connection_options
def update(name: str, **flags: Any) -> None:
    """Change a connection. What is not given is kept, but a new address needs its secrets again."""
    client = connections_client()
    saved = client.connection(name)
    updated = client.update(name, settings_from(flags, saved))
    for part in PARTS:
        before, after = saved.part(part), updated.part(part)
        if before and after and (cleared := sorted(set(before.secrets) - set(after.secrets))):
            note(printable(f"These secrets of the {part} are no longer stored: {', '.join(cleared)}."))
    _print(updated, [updated])


@connection.command(example="schemary connection test local")
@click.argument("name")
@click.option("--part", type=click.Choice(PARTS), help="Test only this part.")
@settings_options
@format_option(ConnectionTestResult)
@connection_options
def test(name: str, part: Part | None, **flags: Any) -> None:
    """Test a connection from the server, and exit 1 unless it passes.

    With the flags of create or update, test those settings without saving them.
    """
    client, changed = connections_client(), any_given(flags)
    try:
        saved = client.connection(name)
    except NotFound:
        if not changed:
            raise
        saved = None
    settings = settings_from(flags, saved)
    present = [one for one in PARTS if settings.part(one) or (one == "registry" and settings.own_registry)]
    results = [
        client.test_unsaved(ConnectionTest(name, settings, one, stored_secrets=saved is not None))
        if changed
        else client.test_saved(name, one)
        for one in ([part] if part else present or PARTS)
    ]
    print_result(results, "\n".join(printable(f"{result.title}. {result.detail}") for result in results))
    if any(result.outcome != "passed" for result in results):
        sys.exit(1)


@connection.command(example="schemary connection delete staging")
@click.argument("name")
@reason_option
@connection_options
def delete(name: str) -> None:
    """Delete a connection and its secrets. Its subjects and topics are left as they are."""
    connections_client().delete(name)
    click.echo(f'Deleted connection "{printable(name)}".')


@connection.group(example="schemary connection environment list")
def environment() -> None:
    """Manage environments, which say whether their connections may skip TLS checks."""


@environment.command("list", example="schemary connection environment list")
@format_option(EnvironmentBody)
@connection_options
def list_environments() -> None:
    """List environments."""
    print_rows(EnvironmentBody, connections_client().environments().environments)


@environment.command("set", example="schemary connection environment set lab --insecure-tls")
@click.argument("name")
@click.option("--insecure-tls", is_flag=True, help="Let its connections skip TLS checks.")
@format_option(EnvironmentBody)
@reason_option
@connection_options
def set_environment(name: str, insecure_tls: bool) -> None:
    """Create or change an environment."""
    saved = connections_client().set_environment(name, insecure_tls=insecure_tls)
    print_result(saved, f'Environment "{saved.name}" {"allows" if insecure_tls else "does not allow"} insecure TLS.')


@environment.command("delete", example="schemary connection environment delete lab")
@click.argument("name")
@reason_option
@connection_options
def delete_environment(name: str) -> None:
    """Delete an environment that has no connections."""
    connections_client().delete_environment(name)
    click.echo(f'Deleted environment "{printable(name)}".')


def _print(data: object, found: Sequence[ConnectionBody]) -> None:
    if print_data(data):
        return
    rows = []
    for one in found:
        registry = "this registry" if one.own_registry else one.registry and one.registry.address
        rows.append([one.name, one.environment, registry, one.cluster and one.cluster.address, one.grants])
    print_table(["NAME", "ENVIRONMENT", "REGISTRY", "CLUSTER", "GRANTS"], rows)
