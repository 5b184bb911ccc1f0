"""`schemary topic`. What needs the `kafka` extra is imported as a command runs, so that help works without it."""

import os
import re
import sys
from collections.abc import Mapping, Sequence

import click
from msgspec import Struct

from schemary.api.topics import check_topic_name
from schemary.cli.connection import connection, connection_options, context_options, reason_option
from schemary.cli.groups import Group, OptionalValue
from schemary.cli.options import parse_seconds
from schemary.cli.output import chosen_format, format_option, print_rows
from schemary.cli.registry.inputs import VersionType
from schemary.cli.topic.offsets import parse_range
from schemary.cli.topic.printing import json_printer, shows_headers, template_printer
from schemary.cli.topic.record_input import RecordReader
from schemary.cli.topic.rules import rules
from schemary.cli.topic.violations import violations
from schemary.client.registry import Version
from schemary.client.topics import TopicsClient
from schemary.model.topics import ApicurioId, Part
from schemary.runtime.extras import needs_extra

INT32 = click.IntRange(-1, 2**31 - 1)
ACKNOWLEDGEMENT = r"Produced to partition %p at offset %o with timestamp %d.\n"
BALANCERS = {
    "range": "range",
    "roundrobin": "roundrobin",
    "sticky": "range",
    "cooperative-sticky": "cooperative-sticky",
}


@click.group(cls=Group, example="schemary topic consume orders --use-schema-registry -n 1")
def topic() -> None:
    """Create and configure topics, and produce and consume records through schemas."""


topic.add_command(rules)
topic.add_command(violations)


class Status(Struct):
    topic: str
    status: str


@topic.command(example="schemary topic create orders -p 6 -c redpanda.value.schema.id.validation=true")
@click.argument("topics", nargs=-1, required=True)
@click.option(
    "-c", "--topic-config", multiple=True, metavar="KEY=VALUE", help="A Kafka topic config or a validation setting."
)
@click.option("-p", "--partitions", type=click.IntRange(-1, 100_000), default=-1, help="-1 is the broker's default.")
@click.option("-r", "--replicas", type=click.IntRange(-1, 1000), default=-1, help="-1 is the broker's default.")
@click.option("--if-not-exists", is_flag=True, help="Succeed, and change nothing, if the topic exists.")
@click.option("-d", "--dry", is_flag=True, help="Check the request and create nothing.")
@format_option(Status)
@reason_option
@connection_options
def create(
    topics: tuple[str, ...],
    topic_config: tuple[str, ...],
    partitions: int,
    replicas: int,
    if_not_exists: bool,
    dry: bool,
) -> None:
    """Create topics. Validation keys are kept in the registry, for the gateway."""
    with needs_extra("kafka"):
        from schemary.cli.topic.admin import TopicAdmin

    if 0 in (partitions, replicas):
        raise click.UsageError("A topic needs at least one partition and one replica.")
    admin = TopicAdmin(connection(), list(map(check_topic_name, topics)), _pairs(topic_config))
    _report({name: admin.create(name, partitions, replicas, if_not_exists=if_not_exists, dry=dry) for name in topics})


@topic.command(example="schemary topic alter-config orders --set schemary.value.payload.validation=true")
@click.argument("topics", nargs=-1, required=True)
@click.option("-s", "--set", "sets", multiple=True, metavar="KEY=VALUE", help="Set a key.")
@click.option("-d", "--delete", multiple=True, metavar="KEY", help="Return a key to its default.")
@click.option("--append", multiple=True, metavar="KEY=VALUE", help="Add to a key that holds a list.")
@click.option("--subtract", multiple=True, metavar="KEY=VALUE", help="Remove from a key that holds a list.")
@click.option("--dry", is_flag=True, help="Check the request and change nothing.")
@click.option("--no-confirm", is_flag=True, expose_value=False, help="No effect; accepted for compatibility with rpk.")
@format_option(Status)
@reason_option
@connection_options
def alter_config(
    topics: tuple[str, ...],
    sets: tuple[str, ...],
    delete: tuple[str, ...],
    append: tuple[str, ...],
    subtract: tuple[str, ...],
    dry: bool,
) -> None:
    """Change topics' settings. Validation keys are kept in the registry, for the gateway."""
    with needs_extra("kafka"):
        from schemary.cli.topic.admin import TopicAdmin

    if not (sets or delete or append or subtract):
        raise click.UsageError("Give at least one of --set, --delete, --append and --subtract.")
    admin = TopicAdmin(connection(), list(map(check_topic_name, topics)), {**dict.fromkeys(delete), **_pairs(sets)})
    _report({name: admin.alter(name, _pairs(append), _pairs(subtract), dry=dry) for name in topics})


class Listed(Struct, omit_defaults=True):
    name: str
    partitions: int
    replicas: int
    validation: list[str] | None = None


@topic.command("list", example="schemary topic list -r '^orders' --format wide")
@click.argument("topics", nargs=-1)
@click.option("-r", "--regex", is_flag=True, help="The names are regular expressions.")
@click.option("-i", "--internal", is_flag=True, help="Include Kafka's own topics.")
@format_option(Listed)
@connection_options
def list_topics(topics: tuple[str, ...], regex: bool, internal: bool) -> None:
    """List topics. --format wide adds their validation keys from the registry."""
    with needs_extra("kafka"):
        from confluent_kafka.admin import AdminClient

        from schemary.kafka.clients import ConnectedClient, matching

    settings = connection()
    known = ConnectedClient(AdminClient, settings.kafka_config()).topics
    names = matching(known, topics, regex=regex) if topics else [n for n in known if internal or n[:2] != "__"]
    stored = TopicsClient(settings.registry()).topics() if chosen_format() == "wide" else []
    validation = {entry.topic: [f"{key}={value}" for key, value in entry.settings.items()] for entry in stored}
    rows = []
    for name in sorted(names):
        replicas = [len(partition.replicas) for partition in known[name].partitions.values()]
        rows.append(Listed(name, len(replicas), max(replicas, default=0), validation.get(name)))
    print_rows(Listed, rows, wide=["validation"])


@topic.command(
    example="""echo '{"id": 1}' | schemary topic produce orders --schema-id topic\n"""
    r"""schemary topic produce orders -f '%k %v\n' < pairs.txt"""
)
@click.argument("name", metavar="[TOPIC]", required=False)
@click.option("--schema-id", metavar="topic|N", help="Encode values from JSON; `topic` is the latest of TOPIC-value.")
@click.option("--schema-key-id", metavar="topic|N", help="Encode keys from JSON; `topic` is the latest of TOPIC-key.")
@click.option("--schema-type", metavar="MESSAGE", help="The values' Protobuf message, if there are several.")
@click.option("--schema-key-type", metavar="MESSAGE", help="The keys' Protobuf message, if there are several.")
@click.option("--schema-id-in-header", is_flag=True, help="Put the schema ID in a header, not in a prefix.")
@click.option("-f", "--format", "template", default=r"%v\n", show_default=True, help="The layout of the input.")
@click.option("-o", "--output-format", default=ACKNOWLEDGEMENT, help="What to print for each record; '' for nothing.")
@click.option("-k", "--key", help="The key of records whose input has none.")
@click.option("-H", "--header", "headers", multiple=True, metavar="KEY:VALUE", help="A header for every record.")
@click.option("-p", "--partition", type=INT32, default=-1, help="By default, the one that Java's producer would pick.")
@click.option("-Z", "--tombstone", is_flag=True, help="Send empty values as nulls.")
@click.option(
    "-z",
    "--compression",
    type=click.Choice(["none", "gzip", "snappy", "lz4", "zstd"]),
    default="snappy",
    help="The compression codec.",
)
@click.option("--acks", type=click.IntRange(-1, 1), default=-1, help="Wait for all replicas (-1), none, or the leader.")
@click.option("--delivery-timeout", default="1m", show_default=True, help="The timeout for delivering a record.")
@click.option("--max-message-bytes", type=INT32, default=-1, help="The largest batch, before compression.")
@click.option("--allow-auto-topic-creation", is_flag=True, expose_value=False, help="No effect; the broker decides.")
@context_options
@connection_options
def produce(
    name: str | None,
    schema_id: str | None,
    schema_key_id: str | None,
    schema_type: str | None,
    schema_key_type: str | None,
    schema_id_in_header: bool,
    template: str,
    output_format: str,
    key: str | None,
    headers: tuple[str, ...],
    partition: int,
    tombstone: bool,
    compression: str,
    acks: int,
    delivery_timeout: str,
    max_message_bytes: int,
) -> None:
    r"""Produce records from stdin.

    The schema's rules are carried out, encryption among them. A line that does not fit its schema, or fails a rule, is
    reported by number and is not sent. The other lines are, and the exit code is 1.

    A format reads %v (value), %k (key) and %t (topic), each plain or as {hex}, {base64} or {json}; their sizes %V, %K
    and %T; %p (partition); and %H headers, each as %h{...}. \t, \n, \r and \xNN are escapes.
    """
    with needs_extra("kafka"):
        from schemary.cli.topic.produce import Defaults, Production, SchemaChoice

    choices: dict[Part, SchemaChoice] = {}
    flags: dict[Part, tuple[str | None, str | None]] = {
        "key": (schema_key_id, schema_key_type),
        "value": (schema_id, schema_type),
    }
    for part, (id, message) in flags.items():
        if id is None and message is None:
            continue
        if not re.fullmatch("topic|[0-9]{1,10}", id or "") or (id != "topic" and int(id or 0) >= 2**31):
            raise click.UsageError(f"--schema{'-key' * (part == 'key')}-id must be `topic` or a schema's ID.")
        choices[part] = SchemaChoice(None if id == "topic" else int(id or 0), message, schema_id_in_header)
    reader = RecordReader(template, json=[part[0] for part in choices], tombstones=tombstone)
    if not name and "t" not in reader.letters:
        raise click.UsageError("Name a topic, or read it from the input with %t.")
    printer = template_printer(output_format) if output_format else None
    pairs = [(header, os.fsencode(value)) for header, value in _split(headers)]
    defaults = Defaults(name, os.fsencode(key) if key else None, pairs, partition, tombstone)
    config = {
        "compression.type": compression,
        "acks": acks,
        "enable.idempotence": acks == -1,
        "message.timeout.ms": _milliseconds(delivery_timeout),
        **({"message.max.bytes": max_message_bytes} if max_message_bytes >= 0 else {}),
    }
    Production(connection(), reader, defaults, choices).run(config, printer)


@topic.command(example=r"schemary topic consume orders --use-schema-registry -o :end -f '%v\n'")
@click.argument("topics", nargs=-1, required=True)
@click.option(
    "--use-schema-registry", cls=OptionalValue, bare="key,value", metavar="[=key|value]", help="Decode to JSON."
)
@click.option("--iso-times", is_flag=True, help="Print Avro's dates and times in ISO 8601, not as numbers.")
@click.option("--reader-version", type=VersionType(), help="Read values as this version, through migration rules.")
@click.option("--skip-rules", is_flag=True, help="Decode records as they are stored: decrypt and transform nothing.")
@click.option("--apicurio-id", type=click.Choice(["globalId", "contentId"]), help="Which Apicurio ID the prefix holds.")
@click.option("-f", "--format", "template", default="json", show_default=True, help="json, or a format as below.")
@click.option("-n", "--num", type=click.IntRange(0), default=0, help="Stop after this many records.")
@click.option("-o", "--offset", default="start", help="start, end, N, +N, -N, N:M, :end, @TIME or @TIME:TIME.")
@click.option("-p", "--partitions", multiple=True, metavar="N,...", help="Only these partitions.")
@click.option("-g", "--group", help="Join this group, and commit what is printed.")
@click.option("-b", "--balancer", type=click.Choice(list(BALANCERS)), default="cooperative-sticky", help="For --group.")
@click.option("-r", "--regex", is_flag=True, help="The names are regular expressions.")
@click.option("--meta-only", is_flag=True, help="In JSON, give a value's size instead of the value.")
@click.option(
    "--pretty-print", cls=OptionalValue, bare="true", type=bool, default=True, metavar="[=false]", help="Indent JSON."
)
@click.option("--read-committed", is_flag=True, help="Leave out open and aborted transactions.")
@click.option("--fetch-max-bytes", type=click.IntRange(1, 10**9), default=1 << 20, help="For each partition.")
@click.option("--fetch-max-wait", default="500ms", help="How long a broker may hold a fetch.")
@click.option("--rack", default="", help="Fetch from followers in this rack.")
@context_options
@connection_options
def consume(
    topics: tuple[str, ...],
    use_schema_registry: str | None,
    iso_times: bool,
    reader_version: Version | None,
    skip_rules: bool,
    apicurio_id: ApicurioId | None,
    template: str,
    num: int,
    offset: str,
    partitions: tuple[str, ...],
    group: str | None,
    balancer: str,
    regex: bool,
    meta_only: bool,
    pretty_print: bool,
    read_committed: bool,
    fetch_max_bytes: int,
    fetch_max_wait: str,
    rack: str,
) -> None:
    """Print records, until --num or the end of --offset is reached.

    A format prints %v (value), %k (key) and %t (topic), each plain or as {hex} or {base64}; their sizes %V, %K and %T;
    %p (partition), %o (offset), %e (leader epoch), %i (count); %d (time), also as %d{strftime[%F]}; and %H headers,
    each as %h{%k=%v }.

    TIME is epoch seconds or milliseconds, 2024-05-01, 2024-05-01T12:00:00Z, or a duration such as -1h.
    """
    with needs_extra("kafka"):
        from schemary.cli.topic.consume import Consumption, Decoding, Selection

    parts = use_schema_registry.split(",") if use_schema_registry else []
    if set(parts) - {"key", "value"}:
        raise click.UsageError("--use-schema-registry takes key, value, or nothing for both.")
    if reader_version and (skip_rules or "value" not in parts):
        raise click.UsageError("--reader-version needs --use-schema-registry for values, and no --skip-rules.")
    numbers = [click.INT(text) for listed in partitions for text in listed.split(",")]
    start, stop = parse_range(offset)
    if group and (numbers or stop):
        raise click.UsageError("--group cannot be combined with --partitions or with an --offset that ends.")
    printer = (
        json_printer(pretty=pretty_print, meta_only=meta_only) if template == "json" else template_printer(template)
    )
    config = {
        "isolation.level": "read_committed" if read_committed else "read_uncommitted",
        "partition.assignment.strategy": BALANCERS[balancer],
        "max.partition.fetch.bytes": fetch_max_bytes,
        "fetch.wait.max.ms": _milliseconds(fetch_max_wait),
        "client.rack": rack,
    }
    settings = connection()
    decoding = (
        Decoding(
            settings, parts, apicurio_id, iso_times=iso_times, skip_rules=skip_rules, reader_version=reader_version
        )
        if parts
        else None
    )
    Consumption(settings, Selection(topics, regex, numbers, group or None, start, stop, num), config).run(
        printer, decoding, with_headers=shows_headers(template)
    )


def _milliseconds(duration: str) -> int:
    return min(int(parse_seconds(duration) * 1000), 2**31 - 1)


def _split(items: Sequence[str]) -> list[tuple[str, str]]:
    """rpk takes both `key=value` and `key:value`."""
    pairs = [re.split("[=:]", item, maxsplit=1) for item in items]
    if wrong := [item for item, pair in zip(items, pairs, strict=True) if len(pair) != 2 or not pair[0]]:
        raise click.UsageError(f"{wrong[0]!r} is not KEY=VALUE or KEY:VALUE.")
    return [(key, value) for key, value in pairs]


def _pairs(items: Sequence[str]) -> dict[str, str]:
    return dict(_split(items))


def _report(statuses: Mapping[str, str]) -> None:
    print_rows(Status, [Status(*entry) for entry in statuses.items()])
    if not all(status.startswith("OK") for status in statuses.values()):
        sys.exit(1)
