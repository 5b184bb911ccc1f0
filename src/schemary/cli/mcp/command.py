"""`schemary mcp`."""

import os
from pathlib import Path

import click

from schemary.cli.connection import connection, registry_options
from schemary.cli.groups import Command
from schemary.runtime.extras import needs_extra


@click.command(cls=Command, example="schemary mcp --profile staging")
@click.option("--allow-register", is_flag=True, help="Add the register tool. Without it, no tool changes anything.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder whose files the tools may be given. [default: the current one]",
)
@registry_options(changes=True)
def mcp(allow_register: bool, folder: Path | None) -> None:
    """Serve tools for a coding agent, by the Model Context Protocol on stdin and stdout.

    The tools search, get, compare, sample, lint and check schemas, and find a change's impact, with the grants of the
    profile's user.
    """
    with needs_extra("mcp"):
        from schemary.cli.mcp.server import serve
        from schemary.cli.mcp.tools import CHANGING, READING

    connection()  # A bad profile stops the start, and not each call.
    if folder:
        os.chdir(folder)
    serve([*READING, *(CHANGING if allow_register else ())])
