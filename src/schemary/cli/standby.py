"""`schemary promote` and `schemary standby`: operating a standby."""

import time
from pathlib import Path

import click

from schemary.api.standby import Difference, Promoted, Promotion, StandbyStatus
from schemary.cli.connection import connection, connection_options, reason_option
from schemary.cli.groups import Command, Group
from schemary.cli.output import format_option, note, print_result, print_rows, printable
from schemary.client.errors import Denied
from schemary.client.standby import StandbyClient
from schemary.client.transfer import TransferClient
from schemary.errors import SchemaryError
from schemary.model.contracts import MAX_NUMBER
from schemary.runtime.wording import counted


@click.command(cls=Command, example="schemary promote --planned --reason 'Moving to the other region'")
@click.option("--planned", is_flag=True, help="First stop the primary's writes and copy the last ones. Loses nothing.")
@click.option("--no-fence", is_flag=True, help="Leave the old primary writable, as in a drill on a spare standby.")
@click.option("--force", is_flag=True, help="Promote a standby that is partway through copying a large change.")
@click.option(
    "--skip-ids",
    type=click.IntRange(0, MAX_NUMBER),
    metavar="N",
    help="IDs to leave unused in each context, for those that the old primary gives out. By default millions.",
)
@format_option(Promoted)
@reason_option
@connection_options
def promote(planned: bool, no_fence: bool, force: bool, skip_ids: int | None) -> None:
    """Make a standby the primary."""
    if planned and no_fence:
        raise click.UsageError("--planned always stops the old primary's writes, so it cannot go with --no-fence.")
    with connection().registry() as api:
        done = StandbyClient(api).promote(Promotion(planned, not no_fence, force, skip_ids))
    note(f"New schemas skip the next {counted(done.skipped_ids, 'ID')}.")
    lost = f"Its lag was {done.lag_seconds:,} s, and it lacks any write that had not arrived."
    if planned:
        lost = "No write was lost."
    print_result(done, f"This registry is now the primary. {lost}")


@click.group(cls=Group, example="schemary standby status")
def standby() -> None:
    """Show a standby's state, and make an old primary a standby."""


@standby.command(example="schemary standby status --wait 60")
@click.option("--wait", type=click.FloatRange(0), metavar="SECONDS", help="Wait until it follows with no lag, or fail.")
@format_option(StandbyStatus)
@connection_options
def status(wait: float | None) -> None:
    """Print whether the registry is a primary or a standby, and a standby's lag."""
    with connection().registry() as api:
        client = StandbyClient(api)
        found = client.status() if wait is None else _following(client, wait)
    print_result(found, printable(found.summary))


@standby.command(example="schemary standby rejoin --dry-run\nschemary standby rejoin --save old-primary.backup")
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Where to back the registry up first. Needed unless --dry-run is given.",
)
@click.option("--dry-run", is_flag=True, help="List what only this registry holds, and stop.")
@format_option(Difference)
@reason_option
@connection_options
def rejoin(save: Path | None, dry_run: bool) -> None:
    """Make an old primary, or a standby that has stopped, follow the primary in its --standby-of.

    What only this registry holds is listed, saved in a backup, and then dropped.
    """
    from schemary.transfer import backup

    if save is None and not dry_run:
        raise click.UsageError("Give --save FILE for a backup of what rejoining drops, or --dry-run to list it.")
    with connection().registry() as api:
        client = StandbyClient(api)
        now = client.status()
        if now.state not in ("", "stopped", "demoted"):
            raise SchemaryError(f"There is nothing to rejoin. {now.summary}")
        if now.role == "primary" and not dry_run:
            client.demote()
        found = client.differences()
        print_rows(Difference, found.items)
        if save is None or dry_run:
            return
        backup.write(TransferClient(api), save, replace=False)
        note(f"Saved the whole registry in {printable(str(save))}.")
        client.rejoin(found.token)
    note(f"The registry drops {counted(len(found.items), 'row')}, and copies the primary.")


def _following(client: StandbyClient, seconds: float) -> StandbyStatus:
    deadline = time.monotonic() + seconds
    while True:
        is_last = time.monotonic() >= deadline
        try:
            found = client.status()
        except Denied:
            # A new standby knows no user until it has copied them.
            if is_last:
                raise
            time.sleep(2)
            continue
        if found.state == "following" and not found.lag_seconds:
            return found
        if is_last or found.state in ("", "stopped", "demoted"):
            raise SchemaryError(found.summary)
        time.sleep(0.1)
