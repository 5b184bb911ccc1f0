"""`schemary usage`: what topics hold, who writes it and who reads it."""

import re
from collections.abc import Sequence

import click

from schemary.api.usage import (
    DEFAULT_BYTES_PER_MINUTE,
    NewWatch,
    SubjectUsage,
    TopicHoldings,
    TopicSummary,
    WatchedTopic,
)
from schemary.cli.connection import connection, connection_options, reason_option, registry_options
from schemary.cli.groups import Group
from schemary.cli.output import format_option, note, print_data, print_rows, print_table, printable
from schemary.cli.security.shared import shown_time
from schemary.client.errors import Denied
from schemary.client.usage import UsageClient
from schemary.model.connections import LOCAL
from schemary.model.names import DEFAULT_CONTEXT
from schemary.runtime.extras import needs_extra

_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_WATCH_HEADERS = {"bytes_per_minute": "BYTES-PER-MINUTE"}
_cluster_option = click.option("--cluster", metavar="ID", help="Only the topic on the Kafka cluster with this ID.")
_connection_option = click.option(
    "--connection", "name", default=LOCAL, show_default=True, metavar="NAME", help="The server's connection to Kafka."
)


def _client() -> UsageClient:
    return UsageClient(connection().registry())


def _bytes(ctx: click.Context, param: click.Parameter, value: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,12})([KMG]?)(?:I?B)?", value.upper())):
        raise click.BadParameter("write a size such as 500K, 64M or 1G")
    return int(match[1]) * _UNITS[match[2]]


@click.group(cls=Group, example="schemary usage scan orders")
def usage() -> None:
    """Find out which schemas topics hold, who writes them and who reads them."""


@usage.command(example="schemary usage scan orders -X brokers=localhost:9092")
@click.argument("topics", nargs=-1, required=True, metavar="TOPIC...")
@click.option("--all", "again", is_flag=True, help="Read from the topic's start, not from where the last scan ended.")
@format_option(TopicHoldings)
@registry_options()
def scan(topics: tuple[str, ...], again: bool) -> None:
    """Read the schema IDs of a topic's records, and its consumer groups' positions, and tell the registry."""
    with needs_extra("kafka"):
        from schemary.cli.topic.scan import scan_topics

    cluster = scan_topics(connection(), list(dict.fromkeys(topics)), again=again)
    client = _client()
    try:
        found = [each for topic in dict.fromkeys(topics) for each in client.topic(topic, cluster)]
    except Denied as error:
        note(f"The registry has the result, but does not show it: {printable(str(error))}")
    else:
        if not print_data(found):
            _print_topics(found)


@usage.command(example="schemary usage show orders")
@click.argument("topic")
@_cluster_option
@format_option(TopicHoldings)
@connection_options
def show(topic: str, cluster: str | None) -> None:
    """Show the schemas that a topic holds, with their writers, and its consumer groups."""
    if not (found := _client().topic(topic, cluster)):
        note(printable(f"Nothing is known of topic {topic}. `schemary usage scan {topic}` reads it."))
    if not print_data(found):
        _print_topics(found)


@usage.command(example="schemary usage subject orders-value")
@click.argument("name", metavar="SUBJECT")
@format_option(SubjectUsage)
@registry_options()
def subject(name: str) -> None:
    """Show the topics that hold a subject's versions, and the principals that fetch them."""
    found = _client().subject(connection().subject(name))
    if not print_data(found):
        _print_topics(found.topics)
        if found.topics:
            click.echo()
        rows = [[each.principal, each.version, each.id, shown_time(each.last_fetched)] for each in found.fetches]
        print_table(["PRINCIPAL", "VERSION", "ID", "LAST-FETCHED"], rows)


@usage.command("list", example="schemary usage list")
@format_option(TopicSummary)
@connection_options
def list_topics() -> None:
    """List the topics of which something is known."""
    found = _client().topics()
    if not print_data(found):
        rows = [[each.topic, each.cluster, each.ids, shown_time(each.updated_at)] for each in found]
        print_table(["TOPIC", "CLUSTER", "IDS", "UPDATED"], rows)


@usage.command(example="schemary usage forget orders")
@click.argument("topic")
@_cluster_option
@reason_option
@connection_options
def forget(topic: str, cluster: str | None) -> None:
    """Drop what is known of a topic's records, as for a cluster that no longer exists."""
    _client().forget(topic, cluster)
    click.echo(printable(f"Nothing is known of topic {topic} now."))


@usage.command(example="schemary usage watch orders --connection production --budget 16M")
@click.argument("topics", nargs=-1, required=True, metavar="TOPIC...")
@_connection_option
@click.option(
    "--budget",
    default=f"{DEFAULT_BYTES_PER_MINUTE >> 20}M",
    show_default=True,
    callback=_bytes,
    metavar="SIZE",
    help="The most bytes of records to read from each topic in a minute.",
)
@format_option(WatchedTopic)
@registry_options(changes=True)
def watch(topics: tuple[str, ...], name: str, budget: int) -> None:
    """Have the server keep scanning a topic."""
    client, wanted = _client(), NewWatch(budget, connection().context or DEFAULT_CONTEXT)
    print_rows(WatchedTopic, [client.watch(name, topic, wanted) for topic in topics], headers=_WATCH_HEADERS)


@usage.command(example="schemary usage unwatch orders --connection production")
@click.argument("topic")
@_connection_option
@reason_option
@connection_options
def unwatch(topic: str, name: str) -> None:
    """Stop scanning a topic. What is known of it stays."""
    _client().unwatch(name, topic)
    click.echo(printable(f"Topic {topic} is no longer watched."))


@usage.command(example="schemary usage watches")
@format_option(WatchedTopic)
@connection_options
def watches() -> None:
    """List the topics that the server keeps scanning, and why any cannot be."""
    print_rows(WatchedTopic, _client().watches(), headers=_WATCH_HEADERS)


def _print_topics(topics: Sequence[TopicHoldings]) -> None:
    for index, topic in enumerate(topics):
        heading = f"Topic {topic.topic} on cluster {topic.cluster}, as of {shown_time(topic.updated_at)}"
        click.echo("\n" * bool(index) + printable(heading))
        rows = [
            [
                each.part,
                each.id or "none",
                ", ".join(f"{subject} v{number}" for subject, number in each.versions),
                f"{'~' * each.estimated}{each.records}",
                f"{each.partition}:{each.offset}",
                ", ".join(sorted({writer.principal or writer.client_id for writer in each.writers})),
                each.doubt,
            ]
            for each in topic.schemas
        ]
        print_table(["PART", "ID", "VERSION", "RECORDS", "ONE-AT", "WRITERS", "UNCERTAIN"], rows)
        if topic.groups:
            click.echo()
            print_table(["GROUP", "LAG", "IDS-AHEAD"], [[each.group, each.lag, each.ahead] for each in topic.groups])
