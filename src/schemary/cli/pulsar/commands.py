"""`schemary pulsar`: a topic's schemas, in the words of pulsarctl and pulsar-admin."""

import sys
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from schemary.api.pulsar import Compatibility, ConnectRequest, ConnectVerdict, Payload, TopicName, VersionReply
from schemary.cli.groups import Group
from schemary.cli.output import format_option, print_data, print_result, print_text, printable
from schemary.cli.pulsar import policies
from schemary.cli.pulsar.shared import client, pulsar_options, topic_argument
from schemary.client.errors import BadReply, Refused

_FILE_HELP = 'A JSON file: {"type": ..., "schema": ..., "properties": ...}. - is stdin.'

filename_option = click.option("-f", "--filename", required=True, metavar="FILE", help=_FILE_HELP)


@click.group(
    cls=Group,
    commands=policies.GROUPS,
    example="schemary pulsar schemas upload acme/prod/orders --filename order.json",
)
def pulsar() -> None:
    """Manage schemas and their policies through Pulsar's API."""


@pulsar.group(example="schemary pulsar schemas get persistent://acme/prod/orders")
def schemas() -> None:
    """A topic's schemas. TOPIC alone is in public/default, and versions count from 0."""


@schemas.command(example="schemary pulsar schemas upload acme/prod/orders --filename order.json")
@topic_argument
@filename_option
@format_option(VersionReply)
@pulsar_options(changes=True)
def upload(topic: TopicName, filename: str) -> None:
    """Upload a schema. This works while auto-update is off."""
    from schemary.cli import report
    from schemary.cli.edits import Report

    pulsar, payload, warnings = client(), _payload(filename), []
    with suppress(Refused, BadReply):  # The user may be allowed to write and not to read.
        warnings = pulsar.compatibility(topic, payload).warnings
    version = pulsar.upload(topic, payload)
    if warnings:
        report.show([Report(str(topic), (), warnings)], err=True)
    print_result(VersionReply(version), printable(f"Upload {topic} successfully: version {version}"))


@schemas.command(example="schemary pulsar schemas get acme/prod/orders --version 0")
@topic_argument
@click.option("--version", type=click.IntRange(0, 2**59), help="This version instead of the latest.")
@click.option("-a", "--all-version", is_flag=True, help="Every version, oldest first.")
@pulsar_options()
def get(topic: TopicName, version: int | None, all_version: bool) -> None:
    """Print a schema as JSON, in pulsar-admin's shape."""
    if all_version and version is not None:
        raise click.UsageError("Give --version or --all-version, not both.")
    shown = []
    for reply in client().schemas(topic) if all_version else [client().schema(topic, version)]:
        info = {"name": topic.topic, "schema": _nested(reply.data), "type": reply.type, "timestamp": reply.timestamp}
        shown.append({"version": reply.version, "schemaInfo": info | {"properties": reply.properties}})
    print_text(msgspec.json.format(msgspec.json.encode(shown if all_version else shown[0])).decode())


@schemas.command(example="schemary pulsar schemas delete acme/prod/orders")
@topic_argument
@click.option("-f", "--force", is_flag=True, help="Delete permanently, and restart versions at 0.")
@click.option("--even-if-seen", is_flag=True, help="With --force: even if records or consumers are known to need it.")
@pulsar_options(changes=True)
def delete(topic: TopicName, force: bool, even_if_seen: bool) -> None:
    """Delete all of a topic's versions."""
    current = client().delete(topic, force=force, even_if_seen=even_if_seen)
    click.echo(printable(f"Deleted {topic} successfully" if force or current >= 0 else f"{topic} has no schema"))


@schemas.command(example="schemary pulsar schemas compatibility acme/prod/orders --filename order-v2.json")
@topic_argument
@filename_option
@format_option(Compatibility)
@pulsar_options()
def compatibility(topic: TopicName, filename: str) -> None:
    """Test a schema against the topic's strategy. Exits 1 if it would be refused."""
    from schemary.cli import report
    from schemary.cli.edits import Report

    result = client().compatibility(topic, _payload(filename))
    if not print_data(result):
        report.show([Report(str(topic), result.findings, result.warnings, level=result.schema_compatibility_strategy)])
    sys.exit(not result.compatibility)


@schemas.command("check-connect", example="schemary pulsar schemas check-connect acme/prod/orders -f order-v2.json")
@topic_argument
@click.option("-f", "--filename", metavar="FILE", help="The client's schema, as for upload. Omit it for no schema.")
@click.option("--consumer/--producer", help="Who connects; a producer by default.")
@click.option("--in-use", is_flag=True, help="The topic has producers, consumers or messages.")
@format_option(ConnectVerdict)
@pulsar_options()
def check_connect(topic: TopicName, filename: str | None, consumer: bool, in_use: bool) -> None:
    """Say what a broker would answer a client. Changes nothing, and exits 1 if it would refuse."""
    payload = None if filename is None else _payload(filename)
    verdict = client().connect(topic, ConnectRequest("consumer" if consumer else "producer", payload, in_use))
    text = "Accepted" if verdict.accepted else f"Refused: {verdict.reason}"
    if verdict.version is not None:
        text += f", {'and would register' if verdict.registers else 'with'} version {verdict.version}"
    print_result(verdict, printable(text))
    sys.exit(not verdict.accepted)


def _payload(filename: str) -> Payload:
    from schemary.formats.text import jsontext
    from schemary.offline.files import BadFile, Tree, errors_in, require_text

    with errors_in(filename):
        data = jsontext.loads(require_text(Tree().text(Path(filename)), filename))
    if isinstance(data, dict) and isinstance(data.get("schema"), dict | list):
        data["schema"] = jsontext.dumps(data["schema"])
    if isinstance(data, dict) and "fields" in data and "schema" not in data:
        raise BadFile(filename, 'is a bare Avro schema; wrap it as {"type": "AVRO", "schema": ...}')
    try:
        return msgspec.convert(data, Payload)
    except msgspec.ValidationError as error:
        raise BadFile(filename, f'is not {{"type": ..., "schema": ..., "properties": ...}}: {error}') from None


def _nested(text: str) -> object:
    """A schema that is a JSON object is shown as one."""
    try:
        return msgspec.json.decode(text, type=msgspec.Raw) if text.lstrip().startswith("{") else text
    except (msgspec.DecodeError, RecursionError):
        return text
