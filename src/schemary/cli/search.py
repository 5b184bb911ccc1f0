"""`schemary search`: subjects by name, schema ID or field."""

import click

from schemary.api.search import DEFAULT_LIMIT, MAX_LIMIT, SearchQuery, SubjectSummary
from schemary.cli.connection import connection, registry_options
from schemary.cli.groups import Command
from schemary.cli.output import format_option, note, print_rows
from schemary.client.search import SearchClient


@click.command(cls=Command, example="schemary search customer_id")
@click.argument("text", default="")
@click.option("--group", default="", help="Only subjects in this Apicurio group.")
@click.option("--internal", is_flag=True, help="Include names that begin with an underscore.")
@click.option("--deleted", is_flag=True, help="Include soft-deleted subjects.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many matches.")
@click.option("--limit", type=click.IntRange(1, MAX_LIMIT), default=DEFAULT_LIMIT, help="Show at most this many.")
@format_option(SubjectSummary)
@registry_options()
def search(text: str, group: str, internal: bool, deleted: bool, offset: int, limit: int) -> None:
    """Find subjects by name, by any version's schema ID, or by a field of the latest version."""
    settings = connection()
    query = SearchQuery(text, settings.context or "", group, internal, deleted, offset, limit)
    results = SearchClient(settings.registry()).search(query)
    wide = ("version_count", "group", "changed_at", *(() if deleted else ("deleted",)))
    print_rows(SubjectSummary, results.subjects, wide=wide)
    if results.total > offset + limit:
        note(f"There are {results.total:,} matches. For the next ones, add --offset {offset + limit}.")
