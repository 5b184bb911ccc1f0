"""`schemary topic rules`."""

import click

from schemary.api.topics import SchemaRules, check_topic_name
from schemary.cli.connection import connection, connection_options
from schemary.cli.groups import Command
from schemary.cli.output import format_option, note, print_data, print_table
from schemary.client.topics import TopicsClient

_TITLES = ("SUBJECT", "VERSION", "RULE", "TYPE", "FIELD", "STATUS")


@click.command(cls=Command, example="schemary topic rules orders")
@click.argument("topic")
@format_option(SchemaRules)
@connection_options
def rules(topic: str) -> None:
    """Show which rules of a topic's schemas the gateway enforces, and why it does not enforce the others."""
    schemas = TopicsClient(connection().registry()).rules(check_topic_name(topic))
    if print_data(schemas):
        return
    rows = []
    for schema in schemas:
        for rule in schema.rules:
            status = "enforced" if rule.enforced else f"not enforced: {rule.reason}"
            rows.append((schema.subject, schema.version, rule.name, rule.type, rule.field or "-", status))
    if rows:
        print_table(_TITLES, rows)
    else:
        note(f"The schemas of {topic} have no rules, constraints or formats.")
