"""`schemary search`: subjects by name, schema ID, field or metadata, and fields by tag."""

from typing import Any

import click

from schemary.api.search import DEFAULT_LIMIT, MAX_LIMIT, FieldQuery, FieldSummary, SearchQuery, Skipped, SubjectSummary
from schemary.cli.connection import connection, registry_options
from schemary.cli.groups import Command
from schemary.cli.output import format_option, note, print_rows, printable
from schemary.client.search import SearchClient

_TIMEOUT_SECONDS = 300
"""A node's first search by tag parses every schema that has tags."""


@click.command(
    cls=Command,
    example="schemary search customer_id\nschemary search --owner payments\nschemary search --tag PII --unencrypted",
)
@click.argument("text", default="")
@click.option("--tag", default="", help="List the fields that have this tag.")
@click.option("--field", default="", metavar="NAME", help="List the fields with this in their name.")
@click.option("--encrypted/--unencrypted", default=None, help="List the tagged fields that are, or are not, encrypted.")
@click.option("--subjects", is_flag=True, help="With --tag or --field, list the subjects and not their fields.")
@click.option("--owner", default="", help="Only subjects whose metadata has this owner.")
@click.option("--metadata", default="", metavar="KEY[=VALUE]", help="Only subjects with this metadata property.")
@click.option("--group", default="", help="Only subjects in this Apicurio group.")
@click.option("--internal", is_flag=True, help="Include names that begin with an underscore.")
@click.option("--deleted", is_flag=True, help="Include soft-deleted subjects.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many matches.")
@click.option("--limit", type=click.IntRange(1, MAX_LIMIT), default=DEFAULT_LIMIT, help="Show at most this many.")
@format_option(SubjectSummary)
@registry_options()
def search(text: str, encrypted: bool | None, subjects: bool, **filters: Any) -> None:
    """Find subjects by name, schema ID, field or metadata, and fields by tag, name or encryption."""
    if subjects and encrypted is not None:
        raise click.UsageError("--encrypted and --unencrypted are about fields, so they do not go with --subjects.")
    settings = connection()
    client = SearchClient(settings.registry(timeout=_TIMEOUT_SECONDS))
    query = SearchQuery(text, settings.context or "", **filters)
    if encrypted is not None or ((query.tag or query.field) and not subjects):
        fields = client.fields(FieldQuery(text, query.context, encrypted=encrypted, **filters))
        print_rows(FieldSummary, fields.fields, wide=("type", "encrypted_by"))
        _note_rest(query, fields.total, fields.skipped, fields.skipped_count)
    else:
        results = client.search(query)
        wide = ("version_count", "group", "changed_at", *(() if query.deleted else ("deleted",)))
        print_rows(SubjectSummary, results.subjects, wide=wide)
        _note_rest(query, results.total, results.skipped, results.skipped_count)


def _note_rest(query: SearchQuery, total: int, skipped: list[Skipped], skipped_count: int) -> None:
    if total > query.page.stop:
        note(f"There are {total:,} matches. For the next ones, add --offset {query.page.stop}.")
    for each in skipped:
        note(printable(f"{each.subject} was not searched: {each.reason}"))
    if skipped_count > len(skipped):
        note(f"{skipped_count - len(skipped):,} more subjects were not searched.")
