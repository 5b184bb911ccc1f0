"""`schemary topic violations`."""

import click

from schemary.api.topics import check_topic_name
from schemary.api.violations import MAX_WITH_CLIENT_ID, Violation
from schemary.cli.connection import connection, connection_options, reason_option
from schemary.cli.groups import Command
from schemary.cli.output import chosen_format, format_option, note, print_data, print_table, printable
from schemary.cli.security.shared import shown_time
from schemary.client.topics import TopicsClient
from schemary.runtime.wording import counted

_WIDE = ("BATCHES", "DEAD-LETTERS", "NOT-COPIED")


@click.command(cls=Command, example="schemary topic violations orders\nschemary topic violations orders --reset")
@click.argument("topic")
@click.option("--reset", is_flag=True, help="Erase the topic's counts, to see which producers are still wrong.")
@format_option(Violation)
@reason_option
@connection_options
def violations(topic: str, reset: bool) -> None:
    """Show who sends bad records to a topic, and why, as the gateways have counted them."""
    client = TopicsClient(connection().registry())
    if reset:
        client.reset_violations(check_topic_name(topic))
        note(f"The violations of {topic} are reset.")
        return
    found = client.violations(check_topic_name(topic))
    if print_data(found):
        return
    if not found:
        note(f"No gateway has reported a bad record for {topic}.")
        return
    rows = list(map(_cells, found))
    titles = [title for title in rows[0] if title not in _WIDE or chosen_format() == "wide"]
    print_table(titles, [[row[title] for title in titles] for row in rows])
    if any(each.client_id is None for each in found):
        note(f"The topic has reached {MAX_WITH_CLIENT_ID} counts, so further clients are counted together as (others).")
    if failed := [each for each in found if each.dead_letter_failures]:
        records = counted(sum(each.dead_letter_failures for each in failed), "record")
        error = max(failed, key=lambda each: each.last_seen).dead_letter_error
        note(printable(f"{records} did not reach the dead-letter topic {error}"))


def _cells(violation: Violation) -> dict[str, object]:
    return {
        "CLIENT-ID": "(others)" if violation.client_id is None else violation.client_id,
        "PRINCIPAL": violation.principal or "-",
        "REASON": f"{violation.reason} {violation.rule}" if violation.rule else violation.reason,
        "REFUSED": violation.refused,
        "LET-THROUGH": violation.records - violation.refused,
        "BATCHES": violation.batches,
        "DEAD-LETTERS": violation.dead_letters,
        "NOT-COPIED": violation.dead_letter_failures,
        "FIRST": shown_time(violation.first_seen),
        "LAST": shown_time(violation.last_seen),
        "EXAMPLE": violation.example,
    }
