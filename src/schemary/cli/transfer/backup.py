"""Backups: one file that holds a whole registry, whatever its store."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from schemary.cli.connection import connection, connection_options, reason_option
from schemary.cli.groups import Command
from schemary.cli.output import format_option, note, print_result, printable
from schemary.cli.terminal import progress
from schemary.client.errors import NotFound
from schemary.client.transfer import TransferClient
from schemary.errors import SchemaryError
from schemary.model.contracts import MAX_NUMBER
from schemary.runtime.wording import counted
from schemary.transfer import backup as backups
from schemary.transfer.backup import Registry, Summary

_file = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
_store = click.option("--store", metavar="URL", help="Use this store directly, instead of a running registry.")


@click.command(cls=Command, example="schemary backup registry.backup\nschemary backup FILE --store postgresql://db/sr")
@_file
@_store
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@format_option(Summary)
@reason_option
@connection_options
def backup(file: Path, store: str | None, force: bool) -> None:
    """Write a consistent snapshot of the whole registry to a file."""
    with _registry(store) as registry:
        summary = backups.write(registry, file, replace=force)
    print_result(summary, f"Wrote {printable(str(file))}: {_contents(summary)}.")


@click.command(cls=Command, example="schemary restore registry.backup --store kafka://localhost:9092/_schemary")
@_file
@_store
@click.option("--dry-run", is_flag=True, help="Check the file and that the registry is empty, and stop.")
@click.option(
    "--skip-ids",
    type=click.IntRange(0, MAX_NUMBER),
    metavar="N",
    help="IDs to leave unused in each context, for those given out since the backup. By default over 100,000.",
)
@format_option(Summary)
@connection_options
def restore(file: Path, store: str | None, dry_run: bool, skip_ids: int | None) -> None:
    """Restore a backup into an empty registry, or resume an interrupted restore."""
    with backups.opened(file) as checked, _registry(store, announce_new=dry_run) as registry:
        checked.restore(registry, progress, dry_run=dry_run, skip_ids=skip_ids)
    for row in checked.summary.kept:
        note(f"Kept the registry's own {printable(row)}, which differs from the backup's.")
    if skipped := checked.summary.skipped_ids:
        note(f"New schemas skip the next {counted(skipped, 'ID')}, which may have been given out since the backup.")
    print_result(checked.summary, f"{'Would restore' if dry_run else 'Restored'} {_contents(checked.summary)}.")


@contextmanager
def _registry(url: str | None, *, announce_new: bool = False) -> Iterator[Registry]:
    if url is None:
        try:
            with connection().registry() as client:
                yield TransferClient(client)
        except NotFound:
            raise SchemaryError("That registry is not Schemary. Copy it with `schemary migrate` instead.") from None
        return
    from schemary.store.urls import store_at
    from schemary.transfer.direct import direct

    # What a server would log about its store is this command's error.
    logging.getLogger("schemary").setLevel(logging.ERROR)
    with direct(store_at(url)) as registry:
        if announce_new and not registry.existed:
            note(f"There is no store at {printable(registry.location)} yet. A restore would create it.")
        yield registry


def _contents(summary: Summary) -> str:
    versions = summary.rows.get("version", 0)
    others = counted(sum(summary.rows.values()) - versions, "other row")
    return f"{counted(versions, 'version')}, {others} and {counted(summary.audit_entries, 'audited change')}"
