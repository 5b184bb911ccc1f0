"""Copying a registry into another, with its IDs."""

import math
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from zipfile import is_zipfile

import click
from msgspec.structs import asdict

from schemary.cli.connection import Connection, given, profile_file, reason_option, shared_option
from schemary.cli.groups import Command
from schemary.cli.options import F, stacked
from schemary.cli.output import format_option, note, print_result, printable
from schemary.cli.profile.file import values_of
from schemary.cli.profile.keys import KEYS, Value, parse_pairs, parse_value
from schemary.cli.terminal import fan_out, progress
from schemary.client.apicurio import ApicurioClient
from schemary.client.http import HttpTransport
from schemary.errors import SchemaryError
from schemary.kafka.settings import parse_kafka_url
from schemary.outgoing.retries import RetryPolicy
from schemary.runtime.extras import needs_extra
from schemary.runtime.wording import counted
from schemary.transfer.migration import apicurio
from schemary.transfer.migration.dump import DumpSource
from schemary.transfer.migration.outcome import Changes, Outcome
from schemary.transfer.migration.remote import Remote
from schemary.transfer.migration.run import Migration, Source
from schemary.transfer.migration.snapshot import scope_named

_PATIENCE_SECONDS = 600

_EXAMPLE = """schemary migrate --from http://old:8081 --to http://new:8081 --dry-run
schemary migrate --from kafka://broker:9092/_schemas --to http://new:8081 --follow
schemary migrate --from https://old --from-opt user=ann --from-opt registry.tls.ca=ca.pem --to http://new:8081"""


def _side_options(side: str, noun: str) -> Callable[[F], F]:
    profile = shared_option(f"--{side}-profile", metavar="NAME", help=f"The profile with the {noun}'s credentials.")
    keys = shared_option(
        f"--{side}-opt",
        multiple=True,
        metavar="KEY=VALUE",
        help=f"A key of -X for the {noun} alone, such as user or registry.tls.ca. Or set SCHEMARY_{side.upper()}_KEY.",
    )
    return stacked(profile, keys)


@click.command(cls=Command, example=_EXAMPLE)
@click.option(
    "--from",
    "source",
    required=True,
    metavar="SOURCE",
    help="A registry's URL, its topic as kafka://HOST:PORT/TOPIC, a dump of that, or Apicurio's zip. It is only read.",
)
@click.option("--to", "target", required=True, metavar="URL", help="Any registry that has IMPORT mode.")
@click.option(
    "--keys-topic",
    metavar="TOPIC",
    help="With a kafka:// source, Confluent's topic of encryption keys. Beside _schemas, it is _dek_registry_keys.",
)
@click.option("--dry-run", is_flag=True, help="Report what would change, and any conflict.")
@click.option("--follow", is_flag=True, help="Keep copying, with the target in IMPORT mode, until --finish.")
@click.option("--finish", is_flag=True, help="Copy the rest, compare, and take the target out of IMPORT mode.")
@click.option(
    "--interval", type=click.FloatRange(0.05, 86400), default=1.0, show_default=True, help="Seconds between polls."
)
@click.option("--exclude", multiple=True, metavar="SUBJECT", help="Leave a subject out. Its IDs stay reserved.")
@click.option("--allow-partial", is_flag=True, help="Go on even if part of the source cannot be read or copied.")
@click.option(
    "--permanent-deletes",
    is_flag=True,
    help="With --follow or --finish, repeat the source's permanent deletes. Otherwise they become soft deletes.",
)
@_side_options("from", "source")
@_side_options("to", "target")
@shared_option("--config", type=click.Path(path_type=Path), help="The profiles file.")
@format_option(Outcome)
@reason_option
def migrate(
    source: str,
    target: str,
    keys_topic: str | None,
    dry_run: bool,
    follow: bool,
    finish: bool,
    interval: float,
    exclude: tuple[str, ...],
    allow_partial: bool,
    permanent_deletes: bool,
) -> None:
    """Copy a registry with its IDs, versions, settings and keys, and compare the two."""
    if follow and finish:
        raise click.UsageError("--finish ends what --follow began, so it is a command of its own.")
    if permanent_deletes and not (follow or finish):
        raise click.UsageError("--permanent-deletes needs --follow or --finish. A plain run deletes nothing.")
    if keys_topic and not source.lower().startswith("kafka://"):
        raise click.UsageError("--keys-topic needs a source of the form kafka://HOST:PORT/TOPIC.")
    if math.isnan(interval):
        raise click.BadParameter("it is not a number", param_hint="--interval")
    with ExitStack() as stack:
        origin = _source(source, keys_topic, stack)
        destination = _remote(apicurio.API_PATH.sub("", target), "to", stack)
        if isinstance(origin, bytes):
            if follow or exclude:
                raise SchemaryError("Apicurio's export is imported whole, so --follow and --exclude do not apply.")
            from schemary.dialects.apicurio.unpacking import snapshot_of

            client = ApicurioClient(destination.client)
            outcome = apicurio.migrate(origin, client, snapshot_of, dry_run=dry_run, allow_partial=allow_partial)
            _show(outcome, dry_run=dry_run)
            return
        _check_addresses(origin, destination)
        migration = Migration(
            origin,
            destination,
            progress,
            exclude=set(map(scope_named, exclude)),
            allow_partial=allow_partial,
            permanent_deletes=permanent_deletes,
        )
        if follow and not dry_run:
            migration.follow(interval, _show_round, _say)
            note("The target has left IMPORT mode, so following has ended.")
            return
        outcome = migration.dry_run(follow=follow, finish=finish) if dry_run else migration.run(finish=finish)
        _show(outcome, dry_run=dry_run)


def _check_addresses(source: Source, target: Remote) -> None:
    if source.name.replace("localhost", "127.0.0.1") == target.name.replace("localhost", "127.0.0.1"):
        raise SchemaryError("The source and the target are the same registry.")
    if any("/contexts/" in side.name for side in (source, target) if isinstance(side, Remote)):
        raise SchemaryError("Every context is copied under its own name, so give URLs without /contexts/.")


def _say(text: str) -> None:
    note(printable(text))


def _show(outcome: Outcome, *, dry_run: bool) -> None:
    for text in (*outcome.notes, *(f"Not copied: {each}." for each in outcome.left_behind)):
        _say(text)
    size = f"{counted(outcome.subjects, 'subject')} with {counted(outcome.versions, 'version')}"
    if dry_run:
        text = f"The source has {size}, and nothing clashes.\nTo do: {_in_words(outcome.changes)}."
    elif not outcome.verified:
        text = f"Done: {_in_words(outcome.changes)}.\nA partial copy: the target holds {size} of the source."
    else:
        text = f"Done: {_in_words(outcome.changes)}.\nVerified: the target holds the source's {size}."
    print_result(outcome, text)


def _show_round(changes: Changes) -> None:
    print_result(changes, f"Up to date, and following. Done: {_in_words(changes)}.")


_WORDS = {
    "versions_copied": ("version", "copied"),
    "versions_soft_deleted": ("version", "soft-deleted"),
    "versions_erased": ("version", "permanently deleted"),
    "configs": ("config", "set"),
    "modes": ("mode", "set"),
    "associations": ("association", "changed"),
    "id_counters": ("ID counter", "raised"),
    "keys": ("encryption key", "copied or changed"),
    "other_rows": ("other row", "changed"),
}


def _in_words(changes: Changes) -> str:
    parts = [f"{counted(count, _WORDS[name][0])} {_WORDS[name][1]}" for name, count in asdict(changes).items() if count]
    return ", ".join(parts) or "no change"


def _source(text: str, keys_topic: str | None, stack: ExitStack) -> Source | bytes:
    """Bytes are Apicurio's export."""
    scheme = text.partition("://")[0].lower() if "://" in text else None
    if scheme == "kafka":
        with needs_extra("kafka"):
            from schemary.transfer.migration.kafka import TopicSource

        settings, topic = parse_kafka_url(text)
        config = settings.config()
        if not settings.options:
            config = Connection(_values("from") | {"brokers": settings.brokers.split(",")}).kafka_config()
        source = TopicSource(config, topic, keys_topic)
        stack.callback(source.close)
        return source
    if scheme is None and (os.path.exists(text) or not text.rpartition(":")[2].isdigit()):
        return Path(text).read_bytes() if _is_zip(text) else DumpSource(Path(text))
    root, named_api = apicurio.API_PATH.subn("", text)
    remote = _remote(root, "from", stack)
    return ApicurioClient(remote.client).export_zip() if named_api or apicurio.is_apicurio(remote.client) else remote


def _is_zip(name: str) -> bool:
    """By its name too, so that a damaged one is reported as a zip. A pipe must not be looked into."""
    return os.path.isfile(name) and os.access(name, os.R_OK) and (name.lower().endswith(".zip") or is_zipfile(name))


def _remote(url: str, side: str, stack: ExitStack) -> Remote:
    values = _values(side) | {"registry.hosts": parse_value("registry.hosts", url) or [url]}
    client = stack.enter_context(Connection(values, reason=given("reason")).registry(_patience()))
    assert isinstance(client.transport, HttpTransport)
    return Remote(client, client.transport.hosts[0].url, fan_out)


def _patience() -> RetryPolicy:
    """A migration asks as fast as it can, so a rate limit is met again and again, and is worth one line."""
    said: set[int] = set()

    def announce(status: int, seconds: float) -> None:
        if status not in said:
            said.add(status)
            note(f"A registry answered HTTP {status}, so the migration goes on at the pace that it allows.")

    return RetryPolicy(_PATIENCE_SECONDS, announce, retries=_PATIENCE_SECONDS)


def _values(side: str) -> dict[str, Value]:
    """Never the current profile, or one side's password could go to the other."""
    profile = given(f"{side}_profile")
    values = values_of(profile_file().get(profile)) if profile else {}
    for key in KEYS:
        if text := os.environ.get(f"SCHEMARY_{side}_{key}".upper().replace(".", "_")):
            values[key] = parse_value(key, text)
    return values | parse_pairs(given(f"{side}_opt") or ())
