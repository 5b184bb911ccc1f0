"""What this registry holds that Confluent's API cannot carry, so that `migrate` and `pull` can say what they leave."""

from collections.abc import Callable, Iterable

from schemary.formats.table import RECORD_FORMATS
from schemary.registry import names
from schemary.registry.artifacts.model import Artifact, Branch, Comment, Draft, VersionNotes
from schemary.registry.inheritance import DEFAULT_LEVEL, chain, config_for, group_of
from schemary.registry.model import Config, Mode, Placement, Policy, Version
from schemary.registry.pulsar.declarations import Declaration
from schemary.registry.rows import Attachment
from schemary.registry.state import State
from schemary.registry.topics import Topic
from schemary.registry.transaction import Transaction
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results

routes = Routes()

Finder = Callable[[State], Iterable[str]]
"""Gives the subjects that have something."""


def _with_rows(*kinds: type[Attachment]) -> Finder:
    return lambda state: (row.subject for kind in kinds for row in state.rows(kind).values())


def _with_version(has: Callable[[State, Version], bool]) -> Finder:
    return lambda state: (version.subject for version in state.rows(Version).values() if has(state, version))


def _with_subject(has: Callable[[State, str], bool]) -> Finder:
    return lambda state: (subject for subject in state.subjects if has(state, subject))


def _has_implied_settings(state: State, subject: str) -> bool:
    group = names.group_scope(names.context_of(subject), group_of(state, subject))
    if state.get(Config, group) or state.get(Mode, group):
        return True
    placement = state.get(Placement, subject)
    differs = placement is not None and placement.default_level not in (None, DEFAULT_LEVEL)
    return differs and config_for(state, subject).compatibility_level is None


_UNPORTABLE: dict[str, Finder] = {
    "versions in other formats, or that are not valid": _with_version(
        lambda state, version: version.invalid or state.content(version).format not in RECORD_FORMATS
    ),
    "Pulsar's types, properties and version numbers": _with_rows(Declaration),
    "groups and Pulsar's namespaces": _with_subject(
        lambda state, subject: group_of(state, subject) != names.DEFAULT_GROUP
    ),
    "levels and modes that come from a group, or from the API that made the subject": _with_subject(
        _has_implied_settings
    ),
    "validity, integrity, auto-update and enforcement rules": _with_subject(
        lambda state, subject: any(chain(state, Policy, subject))
    ),
    "Apicurio's global IDs, descriptions, labels, comments, branches and drafts": _with_rows(
        Artifact, VersionNotes, Comment, Branch, Draft
    ),
    "version labels and deprecations": _with_version(
        lambda _, version: version.label != str(version.number) or version.state == "DEPRECATED"
    ),
    "the gateway's validation keys": lambda state: (
        subject
        for topic in state.rows(Topic)
        for subject in (f"{topic}-key", f"{topic}-value")
        if subject in state.subjects
    ),
}


@routes.add("GET", "/migration/unportable", on_results("describe"), reply=dict[str, list[str]])
def unportable(tx: Transaction, request: Request) -> dict[str, list[str]]:
    """List the kinds of thing that Confluent's API cannot carry, each with the subjects that have it."""
    found = {
        kind: sorted(subject for subject in set(find(tx.state)) if tx.may("describe", subject))
        for kind, find in _UNPORTABLE.items()
    }
    return {kind: subjects for kind, subjects in found.items() if subjects}
