"""`schemary pulsar topicPolicies`, `namespaces` and `brokers`: the strategy and the two policies."""

import click

from schemary.api.pulsar import LEGACY_NAMES, UNDEFINED, TopicName, parse_strategy
from schemary.cli.groups import Group
from schemary.cli.options import F
from schemary.cli.output import print_table, printable
from schemary.cli.pulsar.shared import client, namespace_argument, pulsar_options, topic_argument
from schemary.client.pulsar import Namespace

STRATEGY = "schemaCompatibilityStrategy"
AUTO_UPDATE = "isAllowAutoUpdateSchema"
ENFORCED = "schemaValidationEnforced"

applied_option = click.option("-a", "--applied", is_flag=True, help="Show the effective value, even if inherited.")
strategy_option = click.option(
    "-c",
    "--compatibility",
    "--strategy",
    required=True,
    metavar="STRATEGY",
    callback=lambda _ctx, _param, text: parse_strategy(text) or UNDEFINED,
    help=f"{', '.join(LEGACY_NAMES)}, or {UNDEFINED} to inherit.",
)


def switch_options(command: F) -> F:
    command = click.option("-d", "--disable", is_flag=True, help="Turn it off.")(command)
    return click.option("-e", "--enable", is_flag=True, help="Turn it on.")(command)


@click.group(
    "topicPolicies", cls=Group, example="schemary pulsar topicPolicies get-schema-compatibility-strategy orders"
)
def topic_policies() -> None:
    """A topic's own policies, which win over its namespace's."""


@click.group(cls=Group, example="schemary pulsar namespaces set-is-allow-auto-update-schema acme/prod --disable")
def namespaces() -> None:
    """A namespace's policies, which win over the cluster's."""


@click.group(cls=Group, example="schemary pulsar brokers get-runtime-config")
def brokers() -> None:
    """The cluster's policies."""


GROUPS = {
    "topicPolicies": topic_policies,
    "topic-policies": topic_policies,
    "namespaces": namespaces,
    "brokers": brokers,
}


@topic_policies.command(
    "set-schema-compatibility-strategy",
    example="schemary pulsar topicPolicies set-schema-compatibility-strategy orders --compatibility BACKWARD",
)
@topic_argument
@strategy_option
@pulsar_options(changes=True)
def set_topic_strategy(topic: TopicName, compatibility: str) -> None:
    """Set a topic's strategy."""
    _set(topic, STRATEGY, compatibility)


@topic_policies.command(
    "get-schema-compatibility-strategy",
    example="schemary pulsar topicPolicies get-schema-compatibility-strategy orders --applied",
)
@topic_argument
@applied_option
@pulsar_options()
def get_topic_strategy(topic: TopicName, applied: bool) -> None:
    """Print a topic's strategy, or UNDEFINED."""
    _show(client().policy(topic, STRATEGY, applied=applied))


@topic_policies.command(
    "remove-schema-compatibility-strategy",
    example="schemary pulsar topicPolicies remove-schema-compatibility-strategy orders",
)
@topic_argument
@pulsar_options(changes=True)
def remove_topic_strategy(topic: TopicName) -> None:
    """Go back to the namespace's strategy."""
    _set(topic, STRATEGY, None)


@namespaces.command(
    "set-schema-compatibility-strategy",
    example="schemary pulsar namespaces set-schema-compatibility-strategy acme/prod --compatibility FULL_TRANSITIVE",
)
@namespace_argument
@strategy_option
@pulsar_options(changes=True)
def set_strategy(namespace: Namespace, compatibility: str) -> None:
    """Set the strategy of a namespace's topics."""
    _set(namespace, STRATEGY, compatibility)


@namespaces.command(
    "get-schema-compatibility-strategy",
    example="schemary pulsar namespaces get-schema-compatibility-strategy acme/prod",
)
@namespace_argument
@applied_option
@pulsar_options()
def get_strategy(namespace: Namespace, applied: bool) -> None:
    """Print a namespace's strategy, or UNDEFINED."""
    _show(client().policy(namespace, STRATEGY, applied=applied))


@namespaces.command(
    "get-schema-autoupdate-strategy", example="schemary pulsar namespaces get-schema-autoupdate-strategy acme/prod"
)
@namespace_argument
@pulsar_options()
def get_legacy_strategy(namespace: Namespace) -> None:
    """Print the strategy that applies, by its older name."""
    _show(client().policy(namespace, "schemaAutoUpdateCompatibilityStrategy"))


@namespaces.command(
    "set-is-allow-auto-update-schema",
    example="schemary pulsar namespaces set-is-allow-auto-update-schema acme/prod --disable",
)
@namespace_argument
@switch_options
@pulsar_options(changes=True)
def set_auto_update(namespace: Namespace, enable: bool, disable: bool) -> None:
    """Let serializers register schemas, or allow uploads only."""
    if enable == disable:
        raise click.UsageError("Give either --enable or --disable.")
    _set(namespace, AUTO_UPDATE, enable)


@namespaces.command(
    "get-is-allow-auto-update-schema", example="schemary pulsar namespaces get-is-allow-auto-update-schema acme/prod"
)
@namespace_argument
@pulsar_options()
def get_auto_update(namespace: Namespace) -> None:
    """Print whether serializers may register schemas."""
    _show(client().policy(namespace, AUTO_UPDATE))


@namespaces.command(
    "set-schema-validation-enforce",
    example="schemary pulsar namespaces set-schema-validation-enforce acme/prod --enable",
)
@namespace_argument
@switch_options
@pulsar_options(changes=True)
def set_enforced(namespace: Namespace, enable: bool, disable: bool) -> None:
    """Refuse records with no schema on topics that have one."""
    # pulsarctl's spelling of the command has no --enable: it is on unless --disable is given.
    implied = not disable and click.get_current_context().info_name == "set-schema-validation-enforced"
    if (enable or implied) == disable:
        raise click.UsageError("Give either --enable or --disable.")
    _set(namespace, ENFORCED, not disable)


@namespaces.command(
    "get-schema-validation-enforce", example="schemary pulsar namespaces get-schema-validation-enforce acme/prod"
)
@namespace_argument
@applied_option
@pulsar_options()
def get_enforced(namespace: Namespace, applied: bool) -> None:
    """Print whether records need a schema."""
    _show(client().policy(namespace, ENFORCED, applied=applied))


namespaces.add_command(set_strategy, "set-schema-autoupdate-strategy")
namespaces.add_command(set_enforced, "set-schema-validation-enforced")
namespaces.add_command(get_enforced, "get-schema-validation-enforced")


@brokers.command("get-runtime-config", example="schemary pulsar brokers get-runtime-config")
@pulsar_options()
def get_settings() -> None:
    """Print the cluster's settings."""
    print_table(["NAME", "VALUE"], list(client().cluster_settings().items()))


@brokers.command(
    "update-dynamic-config", example=f"schemary pulsar brokers update-dynamic-config {STRATEGY} FULL_TRANSITIVE"
)
@click.argument("name")
@click.argument("value")
@pulsar_options(changes=True)
def set_setting(name: str, value: str) -> None:
    """Change one of the settings that get-runtime-config lists."""
    client().set_cluster_setting(name, value)
    click.echo(printable(f"Set {name} of the cluster to {value}"))


@brokers.command("delete-dynamic-config", example=f"schemary pulsar brokers delete-dynamic-config {STRATEGY}")
@click.argument("name")
@pulsar_options(changes=True)
def remove_setting(name: str) -> None:
    """Go back to a setting's default."""
    client().set_cluster_setting(name, None)
    click.echo(printable(f"Removed {name} of the cluster"))


def _set(holder: TopicName | Namespace, name: str, value: str | bool | None) -> None:
    client().set_policy(holder, name, value)
    click.echo(printable(f"Set {name} of {'/'.join(holder)} to {_text(value)}"))


def _show(value: str | bool | None) -> None:
    click.echo(printable(_text(value)))


def _text(value: str | bool | None) -> str:
    return str(value).lower() if isinstance(value, bool) else value or UNDEFINED
