"""A change's impact, for people."""

from collections.abc import Iterator

import click
import msgspec

from schemary.api.impact import Impact, TopicImpact
from schemary.cli import report
from schemary.cli.edits import Report, edits_in
from schemary.cli.output import printable

_MARKS = {"safe": ("✓", "green"), "breaks": ("✗", "red"), "incomplete": ("?", "yellow"), "refused": ("!", "yellow")}


def record_lines(found: Impact) -> Iterator[str]:
    """What was read of each topic, and what became of it."""
    for topic in found.topics:
        yield printable(f"{topic.title}: {topic.extent}")
        yield from (f"  {line}" for line in _topic_lines(topic))
    yield from (_marked("incomplete", problem) for problem in found.problems)


def unknown_readers(found: Impact) -> list[str]:
    groups = [f"group {name}" for name in found.unknown_groups]
    return groups + [f"principal {name}" for name in found.unknown_principals]


def show(found: Impact, file: str) -> None:
    lines = [_marked(found.outcome, found.summary, bold=True), "", "Consumers"]
    for consumer in found.breaking:
        lines.append(f"  {_marked('breaks', f'{consumer.title} breaks')}")
        lines += [f"      {printable(finding.description)}" for finding in consumer.findings]
    for consumer in found.safe:
        lines.append(f"  {_marked('safe', f'{consumer.title} is safe')}")
        lines += [f"      Warning: {printable(warning.description)}" for warning in consumer.warnings]
    lines += [f"  {_marked('incomplete', f'{name} has declared no schema')}" for name in unknown_readers(found)]
    if lines[-1] == "Consumers":
        lines.append("  None is known. `schemary consumer add` declares one.")
    if records := list(record_lines(found)):
        lines += ["", *records]
    if any(topic.sampled for topic in found.topics):
        lines.append("--all reads every record.")
    lines += ["", printable(f"The registry would {'accept' if found.compatible else 'refuse'} it, at {found.level}.")]
    if found.compatible and any(topic.broken for topic in found.topics):
        lines.append("Its verdict counts only the records that a gateway or `schemary usage scan` has reported.")
    report.echo("\n".join(lines))
    report.show_edits(edits_in([Report(file, found.findings, found.warnings, file=file)]), "text")


def _topic_lines(topic: TopicImpact) -> Iterator[str]:
    for sentence, example in topic.counts():
        yield _marked("refused" if example.fate == "malformed" else "breaks", sentence)
        yield f"    One at  {example.place}"
        if example.record is not None:
            text = msgspec.json.format(msgspec.json.encode(example.record), indent=0).decode()
            yield f"    Record  {printable(text)}"
        if example.reason:
            yield f"    Reason  {printable(example.reason)}"
    yield from (_marked("incomplete", gap) for gap in topic.gaps())


def _marked(outcome: str, text: str, *, bold: bool = False) -> str:
    mark, colour = _MARKS[outcome]
    return f"{click.style(mark, fg=colour, bold=True)} {click.style(printable(text), bold=bold or None)}"
