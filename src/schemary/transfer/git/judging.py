"""What a registry will say to each step of a plan, under the settings that will apply by then."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from schemary.client.errors import Denied, NotFound, Refused, Unavailable
from schemary.contracts.admission.checking import unparsable
from schemary.contracts.admission.versions import Contracted
from schemary.formats.findings import Comparison, Finding, flattened
from schemary.formats.levels import baselines
from schemary.formats.lint.linter import rules_in_force
from schemary.formats.severities import Severities, graded
from schemary.formats.source import Source
from schemary.model import refusals
from schemary.model.contracts import Metadata, has_owner, property_of
from schemary.model.names import describe
from schemary.offline.checking import rule_verdict, verdict, within_limits
from schemary.offline.linting import lint_source
from schemary.transfer.git.contracts import Contract, configured_rules
from schemary.transfer.git.history import History
from schemary.transfer.git.manifest import is_lenient
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.settings import Settings
from schemary.transfer.git.severities import SeverityChanges
from schemary.transfer.git.steps import Configure, Register, Step


class Judge:
    def __init__(self, remote: Remote, settings: Settings, severities: SeverityChanges) -> None:
        self._remote, self._settings, self._severities = remote, settings, severities

    def compare(
        self, step: Register, source: Source, metadata: Metadata | None, history: History, read: Callable[[int], Source]
    ) -> None:
        """Add the findings against `history`, whose schemas `read` gives. `metadata` is as it will be stored."""
        config = self._settings.in_force(step.subject)
        if config.get("validateFields"):
            step.findings += refusals.reserved_fields(
                metadata,
                lambda: within_limits([source], _top_level_fields, source),
                latest=history.latest_number or None,
                latest_metadata=history.latest.metadata,
            )
        numbers = list(history.versions)
        if key := config.get("compatibilityGroup"):
            group = property_of(metadata, key)
            numbers = [each for each in numbers if property_of(history.versions[each].metadata, key) == group]
        if step.level == refusals.ALWAYS_INCOMPATIBLE:
            step.findings += [refusals.always_incompatible(numbers[-1])] if numbers else []
        elif baselines(numbers, step.level):
            # Pulled history has only to pass the other registry's own check, which is what LENIENT is.
            lenient = step.replayed or is_lenient(config)
            severities = {} if step.replayed else self._severities.in_force(step.subject)
            result = verdict(list(map(read, numbers)), source, step.level, lenient=lenient, severities=severities)
            for finding in flattened([*result.findings, *result.warnings]):
                if finding.version:
                    finding.version = numbers[finding.version - 1]
            step.findings += result.findings
            step.warnings += [] if step.replayed else result.warnings
        rules = rules_in_force(self._severities.in_force(step.subject), source.format, default="off")
        if rules and not step.replayed:
            _lint(step, source, read(numbers[-1]) if numbers else None, rules, owned=has_owner(metadata))

    def check_rules(self, step: Register, new: Contracted, latest: Contracted | None) -> None:
        """To stop encrypting a field is a weakening, which `--allow-weakening` makes deliberate."""
        for finding in rule_verdict(new, latest, configured_rules(self._settings.in_force(step.subject))):
            if finding.kind == refusals.ENCRYPTION_TAG_REMOVED:
                step.weakens.append(f"stops encrypting {finding.path}")
                step.unchecked = self._remote.is_schemary(step.subject)
            else:
                step.findings.append(finding)

    def ask(self, step: Register, history: History) -> list[Finding]:
        """Refusals by what no folder holds: validity rules, associations, and the numbers of soft-deleted versions.

        Only Schemary tells of them.
        """
        try:
            reply = self._remote.client.check(step.subject, replace(step.request, version=None), explain=True)
        except (Unavailable, Denied):
            raise
        except NotFound:
            return []
        except Refused as error:
            return [refusals.not_admitted(str(error))]
        findings = reply.findings or []
        refused = [finding for finding in findings if finding.kind == refusals.NOT_ADMITTED]
        if step.level == "NONE" or step.replayed or is_lenient(self._settings.in_force(step.subject)):
            return refused
        of_deleted = [finding for finding in findings if finding.version and finding.version not in history.versions]
        return refused + graded(Comparison(of_deleted), self._severities.in_force(step.subject)).findings


def mark_refused_by_modes(remote: Remote, steps: Iterable[Step]) -> None:
    for step in steps:
        mode = remote.mode(step.subject)
        if remote.stored_configs(step.subject).frozen:
            step.refusal = "the registry is frozen"
        elif mode.startswith("READONLY") or (isinstance(step, Register) and mode != "READWRITE"):
            step.refusal = f"{describe(step.subject)} is in {mode} mode"


def mark_unparsable_rules(steps: Iterable[Step]) -> None:
    for step in steps:
        if type(step) is Configure:
            changed = {key: value for key, value in step.after.items() if value}
            if findings := unparsable(Contract().once_registered(changed).rule_set):
                step.refusal = f"{findings[0].message} {findings[0].hint}".removesuffix(".")


def _lint(step: Register, source: Source, earlier: Source | None, rules: Severities, *, owned: bool) -> None:
    """The file as its author wrote it, and then the form of it that the registry will be sent."""
    linted = lint_source(source, earlier, rules, owned=owned)
    step.findings += linted.findings
    step.warnings += linted.warnings
    text = step.request.schema
    if linted.findings or not text or text == source.text:
        return
    # An Avro schema that is sent whole defines the types that its file refers to.
    sent = Source(source.format, text, source.references if step.request.references else None)
    if refused := lint_source(sent, earlier, rules, owned=owned).findings:
        kinds = ", ".join(sorted({finding.kind for finding in refused}))
        reason = (
            f"The file passes lint, but the form of it that clients can load fails {kinds}: that form has no Protobuf "
            "comments, and may hold imported Avro types. Make those rules warnings for this subject"
        )
        step.findings.append(refusals.not_admitted(reason))


def _top_level_fields(source: Source) -> set[str]:
    return source.parse().top_level_fields()
