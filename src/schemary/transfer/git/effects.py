"""What each step of a plan changes, for its reviewer: the fields of a version, and the guarantees given up."""

from collections.abc import Collection, Iterable

from schemary.formats.diff import Change, of_sources
from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source
from schemary.model.contracts import Metadata
from schemary.model.inheritance import scopes_for
from schemary.offline.checking import within_limits
from schemary.runtime.isolation import TooCostly
from schemary.transfer.git import weakening
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.settings import Settings
from schemary.transfer.git.severities import SeverityChanges
from schemary.transfer.git.steps import Configure, Register, SetSeverities, Step


def describe_change(step: Register, old: Source, before: Contract, new: Source, after: Contract) -> None:
    """Add how the version differs from the one before it."""
    step.weakens += weakening.of_rules(before.rule_set, after.rule_set)
    try:
        step.changes, step.lines, tags = within_limits([old, new], _changes, old, before.metadata, new, after.metadata)
    except (InvalidSchema, TooCostly):
        # An imported version need not parse, and under NONE nothing else reads it.
        may_have_tags = "tags" in old.text or bool(before.metadata and before.metadata.tags)
        tags = ["may drop tags, since it cannot be compared with the version before it"] if may_have_tags else []
    step.weakens += tags


def mark_weakened_settings(
    remote: Remote, steps: Iterable[Step], settings: Settings, severities: SeverityChanges, registered: Collection[str]
) -> None:
    """A scope's first settings weaken nothing while it has no schemas."""
    configured = {(type(step), step.subject): step for step in steps if isinstance(step, Configure)}
    in_use = {scope for subject in registered for scope in scopes_for(subject)} if configured else set()
    for (kind, scope), step in configured.items():
        stored = remote.stored_configs(scope)
        has_settings = stored.inherits_levels and (scope in stored.configs or scope in stored.severities)
        if scope in in_use or has_settings:
            step.weakens = (severities if kind is SetSeverities else settings).weakened(scope)


def refuse_weakening(steps: Iterable[Step]) -> None:
    for step in steps:
        if step.weakens and not step.refusal:
            step.refusal = f"it {' and '.join(step.weakens)}, which needs --allow-weakening"


def _changes(
    old: Source, old_metadata: Metadata | None, new: Source, new_metadata: Metadata | None
) -> tuple[list[Change], list[str], list[str]]:
    return *of_sources(old, new), list(weakening.of_tags(old.parse(), old_metadata, new.parse(), new_metadata))
