"""What this registry holds that Confluent's API cannot carry, so that `migrate` and `pull` can say what they leave."""

from collections.abc import Callable, Sequence

from schemary.api.consumers import CONSUMERS_KIND
from schemary.api.severities import SEVERITIES_KIND
from schemary.formats.table import RECORD_FORMATS
from schemary.model import names
from schemary.model.inheritance import DEFAULT_LEVEL
from schemary.registry.apicurio.rows import Artifact, Branch, Comment, Draft, VersionNotes
from schemary.registry.consumers.rows import Consumer
from schemary.registry.engine.rows import Attachment
from schemary.registry.engine.schema_rows import Config, Mode, Placement, Policy
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.pulsar.declarations import Declaration
from schemary.registry.subjects import severities
from schemary.registry.subjects.comments import CommentedText
from schemary.registry.subjects.inheritance import chain, config_for, group_of
from schemary.registry.topics.settings import Topic
from schemary.runtime.yielding import yielding
from schemary.web.request import Request
from schemary.web.routes import Routes, on_results

routes = Routes()


def _has_implied_settings(state: State, subject: str) -> bool:
    group = names.group_scope(names.context_of(subject), group_of(state, subject))
    if state.get(Config, group) or state.get(Mode, group):
        return True
    placement = state.get(Placement, subject)
    differs = placement is not None and placement.default_level not in (None, DEFAULT_LEVEL)
    return differs and config_for(state, subject).compatibility_level is None


def _has_hidden_version(state: State, subject: str) -> bool:
    return any(v.invalid or state.content(v).format not in RECORD_FORMATS for v in state.subjects[subject])


def _has_marked_version(state: State, subject: str) -> bool:
    return any(v.label != str(v.number) or v.state == "DEPRECATED" for v in state.subjects[subject])


def _is_validated(state: State, subject: str) -> bool:
    topic, _, part = subject.rpartition("-")
    return part in ("key", "value") and state.get(Topic, topic) is not None


_BY_ROWS: dict[str, tuple[type[Attachment], ...]] = {
    "Pulsar's types, properties and version numbers": (Declaration,),
    "Protobuf's comments": (CommentedText,),
    CONSUMERS_KIND: (Consumer,),
    "Apicurio's global IDs, descriptions, labels, comments, branches and drafts": (
        Artifact,
        VersionNotes,
        Comment,
        Branch,
        Draft,
    ),
}
_BY_TEST: dict[str, Callable[[State, str], bool]] = {
    "versions in other formats, or that are not valid": _has_hidden_version,
    "version labels and deprecations": _has_marked_version,
    "groups and Pulsar's namespaces": lambda state, subject: group_of(state, subject) != names.DEFAULT_GROUP,
    "levels and modes that come from a group, or from the API that made the subject": _has_implied_settings,
    "validity, integrity, auto-update and enforcement rules": lambda state, subject: any(
        policy != Policy(policy.scope, severities=policy.severities) for policy in chain(state, Policy, subject)
    ),
    SEVERITIES_KIND: lambda state, subject: bool(severities.by_scope(state, subject)),
    "the gateway's validation keys": _is_validated,
}


@routes.add("GET", "/migration/unportable", on_results("describe"), reply=dict[str, list[str]])
async def unportable(tx: Transaction, request: Request) -> dict[str, list[str]]:
    """List the kinds of thing that Confluent's API cannot carry, each with the subjects that have it."""
    state = tx.state

    def tested(subjects: Sequence[str]) -> list[tuple[str, str]]:
        present = filter(state.subjects.__contains__, subjects)
        return [(kind, subject) for subject in present for kind, has in _BY_TEST.items() if has(state, subject)]

    pairs = {
        (kind, row.subject)
        for kind, tables in _BY_ROWS.items()
        for table in tables
        for row in state.rows(table).values()
    }
    pairs.update(await yielding(state.subject_names(), tested))
    found: dict[str, list[str]] = {}
    for kind, subject in await yielding(sorted(pairs), lambda some: [p for p in some if tx.may("describe", p[1])]):
        found.setdefault(kind, []).append(subject)
    return found
