"""What a plan's new versions would do to consumers and to stored records."""

from msgspec.structs import replace

from schemary.api.impact import Extent, Impact, TopicImpact
from schemary.client.errors import Denied, NotFound, Refused, Unavailable
from schemary.client.impact import impact_of
from schemary.client.usage import UsageClient
from schemary.formats.findings import Finding
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.steps import Declare, Plan, Register, Undeclare

STORED_RECORDS_BREAK = "STORED_RECORDS_BREAK"


def add_impacts(remote: Remote, planned: Plan, records: Extent) -> None:
    """To each subject's last new version. What a plan prints ends up in CI logs, so it has no record's content."""
    new = [step for step in planned.steps if isinstance(step, Register)]
    coming = {(step.subject, step.version) for step in new}
    begun = {step.subject for step in new if step.version == 1 or step.replayed}
    last = list({step.subject: step for step in new if step.subject not in begun}.values())
    if not (last and remote.is_schemary(last[0].subject)):
        return
    is_down = False
    for step in last:
        request, extent = replace(step.request, version=None), "none" if is_down else records
        try:
            found = impact_of(remote.client, step.subject, request, records=extent, show_records=False)
        except (NotFound, Denied):
            continue
        except Refused as error:
            waits = any((remote.full(each.subject), each.version) in coming for each in step.request.references or ())
            why = "it refers to a version that is not registered yet" if waits else str(error)
            if isinstance(error, Unavailable) or _has_records(remote, step.subject):
                planned.notes.append(f"No stored record was tried with {step.file}: {why}")
            continue
        if is_down:
            found.problems.append("No record was read, since Kafka could not be reached for an earlier subject.")
        # Otherwise each subject would wait for the same timeout.
        is_down = is_down or (bool(found.topics) and all(topic.is_unreachable for topic in found.topics))
        readers = [*found.breaking, *found.safe, *found.unknown_groups, *found.unknown_principals]
        if is_down or found.topics or readers:
            step.impact = _as_planned(found, step, planned)
            step.warnings += [_warning(topic) for topic in found.topics if topic.broken]


def _warning(topic: TopicImpact) -> Finding:
    """So that `--fail-on-warning` and CI's annotations know of it."""
    found = [f"{sentence} One is at {one.place}." for sentence, one in topic.counts() if one.fate != "malformed"]
    return Finding(
        kind=STORED_RECORDS_BREAK,
        path="",
        direction="backward",
        message=f"{topic.title}, {topic.extent}: {' '.join(found)}",
        hint="`schemary impact` shows the record, and why.",
    )


def _has_records(remote: Remote, subject: str) -> bool:
    return bool(UsageClient(remote.client).subject(subject).topics)


def _as_planned(found: Impact, step: Register, planned: Plan) -> Impact:
    """The plan has its own verdict, under the settings and with the declarations that will apply by then."""
    changed = {e.consumer for e in planned.steps if isinstance(e, Declare | Undeclare) and e.subject == step.subject}
    broken = {finding.consumer for finding in step.findings}
    found.breaking = [each for each in found.breaking if each.name not in changed or each.name in broken]
    found.safe = [each for each in found.safe if each.name not in changed]
    found.compatible, found.level, found.findings, found.warnings = not step.findings, step.level, [], []
    return found.concluded()
