"""`schemary init`."""

import shlex
import sys
from pathlib import Path

import click

from schemary.cli.ci.workflow import ACTION_PLACEHOLDER, WORKFLOW_PATH, workflow_text
from schemary.cli.groups import Command
from schemary.cli.output import printable
from schemary.cli.report import echo
from schemary.errors import SchemaryError
from schemary.offline.committed import GitError, Repository
from schemary.offline.files import inside, write_whole
from schemary.offline.project import MANIFEST
from schemary.runtime.wording import counted
from schemary.transfer.git.init.draft import Draft

_MOST_NAMED = 10


def _subjects(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [each.partition("=") for each in given]
    if not all(name and file for name, _, file in pairs):
        raise click.BadParameter("give a subject and its file, as in orders-value=avro/order.avsc")
    return {name: file for name, _, file in pairs}


@click.command(cls=Command, example="schemary init\nschemary init --subject orders-value=avro/order.avsc --workflow")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--subject",
    "subjects",
    metavar="NAME=FILE",
    multiple=True,
    callback=_subjects,
    help="Make a file, given by its path from DIR, a topic's subject. Repeatable.",
)
@click.option(
    "--workflow/--no-workflow",
    default=None,
    help="Write a GitHub workflow that checks pull requests. [default: ask, on a terminal]",
)
@click.option("--dry-run", is_flag=True, help="Print the manifest, and write nothing.")
@click.option("--force", is_flag=True, help="Replace the manifest if there is one.")
def init(folder: Path, subjects: dict[str, str], workflow: bool | None, dry_run: bool, force: bool) -> None:
    """Write a manifest for the schemas that a repository already has.

    It follows buf.yaml and .gitignore. Exits 1 if a Protobuf import is missing, though the manifest is written.
    """
    path = inside(folder, MANIFEST)
    if path.exists() and workflow and not (force or dry_run or subjects):
        _offer_workflow(folder, wanted=True)
        return
    if path.exists() and not (force or dry_run):
        raise SchemaryError(f"{path} exists already. --dry-run prints a new one, and --force replaces it.")
    draft = Draft(folder, subjects)
    if dry_run:
        click.echo(draft.text(), nl=False)
    else:
        write_whole(path, draft.text().encode())
        _say(f"Wrote {path}: {counted(len(draft.subjects), 'subject')} from {counted(draft.files, 'file')}.")
    _list([f"Left out {glob}: {reason}" for glob, reason in draft.left_out.items()])
    if not dry_run:
        _offer_workflow(folder, wanted=workflow)
    if draft.missing:
        _list(list(dict.fromkeys(map(str, draft.missing))))
        raise SchemaryError("`plan` and `check` will fail until those imports can be found.")
    if not dry_run:
        _say(f"Next, see what it would register: schemary plan {shlex.quote(str(folder))}")


def _offer_workflow(folder: Path, *, wanted: bool | None) -> None:
    try:
        repository = Repository(folder)
    except GitError:
        if wanted:
            raise
        return
    path = inside(repository.path("."), WORKFLOW_PATH)
    if path.exists():
        if wanted:
            _say(f"{path} exists already, and stays as it is.")
    elif wanted is None and not (sys.stdin.isatty() and sys.stderr.isatty()):
        _say("To check pull requests on GitHub: schemary init --workflow")
    elif wanted or (wanted is None and click.confirm(f"Write {WORKFLOW_PATH} to check pull requests?", err=True)):
        write_whole(path, workflow_text(repository.name(folder)).encode())
        _say(f"Wrote {path}. In it, replace {ACTION_PLACEHOLDER} with your copy of Schemary.")


def _list(lines: list[str]) -> None:
    for line in lines[:_MOST_NAMED]:
        _say(line, err=True)
    if len(lines) > _MOST_NAMED:
        _say(f"And {len(lines) - _MOST_NAMED} more.", err=True)


def _say(line: str, *, err: bool = False) -> None:
    echo(printable(line), err=err)
