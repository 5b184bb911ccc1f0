"""A whole context in Apicurio's terms: what an export writes and an import reads."""

from msgspec import Struct, field

from schemary.model import names
from schemary.registry.apicurio import branches, catalog, contents, describing, extras, groups, rules
from schemary.registry.apicurio.addresses import address_of
from schemary.registry.apicurio.extras import NO_CONTRACT, NO_SETTINGS, Contract, Sealed, Settings
from schemary.registry.apicurio.groups import Described
from schemary.registry.apicurio.rows import About, ArtifactState, Branch, Draft, Link, Revision, Stamp
from schemary.registry.apicurio.rules import RuleType
from schemary.registry.engine.schema_rows import Version, content_key
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import allocation
from schemary.registry.subjects.inheritance import common_level, default_level

RuleValues = dict[RuleType, str]


class Text(Struct):
    text: str
    links: tuple[Link, ...] = ()


class ArchivedComment(Struct):
    id: str
    text: str
    created: Stamp


class ArchivedVersion(Struct):
    """A version or a draft. A number or global ID that is not positive is unknown."""

    label: str
    number: int
    global_id: int
    content_id: int
    format: str
    state: ArtifactState
    about: About
    created: Stamp
    modified: Stamp
    comments: list[ArchivedComment] = field(default_factory=list)


class ArchivedBranch(Struct):
    name: str
    description: str | None
    labels: list[str]
    created: Stamp
    modified: Stamp


class ArchivedArtifact(Struct):
    group: str
    id: str
    format: str
    about: About
    created: Stamp
    modified: Stamp
    versions: list[ArchivedVersion] = field(default_factory=list)
    rules: RuleValues = field(default_factory=dict)
    branches: list[ArchivedBranch] = field(default_factory=list)


class Extras(Struct, omit_defaults=True, rename="camel"):
    """What only Schemary writes and reads."""

    contracts: dict[int, Sealed[Contract]] = {}
    """By content ID."""
    context: Settings = NO_SETTINGS
    artifacts: dict[str, dict[str, Settings]] = {}
    """By group and artifact ID."""

    def of_artifact(self, artifact: ArchivedArtifact) -> Settings:
        return self.artifacts.get(artifact.group, {}).get(artifact.id, NO_SETTINGS)


class Snapshot(Struct):
    texts: dict[int, Text] = field(default_factory=dict)
    """By content ID."""
    artifacts: list[ArchivedArtifact] = field(default_factory=list)
    groups: list[Described] = field(default_factory=list)
    group_rules: dict[str, RuleValues] = field(default_factory=dict)
    rules: RuleValues = field(default_factory=dict)
    extras: Extras = field(default_factory=Extras)
    contract_rules: int = 0
    """How many of Apicurio's own contract rules the archive has, which cannot be imported."""


def take(tx: Transaction, context: str, only_group: str | None) -> Snapshot:
    """The caller checks the permission, and has to be unrestricted."""
    chosen = (group for group in groups.rows(tx.state, context) if only_group in (None, group.name))
    result = Snapshot(groups=[groups.described(tx.state, group) for group in chosen])
    for name in (names.DEFAULT_GROUP, *(group.name for group in result.groups)):
        if only_group in (None, name) and (own := rules.own(tx, names.group_scope(context, name))):
            result.group_rules[name] = own
    for rule in rules.RULE_TYPES:
        if value := rules.applying(tx.state, names.qualify(context), rule):
            result.rules[rule] = common_level(value)
    result.extras.context = extras.settings_of(tx.state, names.qualify(context))
    result.artifacts = [_artifact(tx, subject, result) for subject in catalog.subjects(tx, context, only_group)]
    return result


def _artifact(tx: Transaction, subject: str, snapshot: Snapshot) -> ArchivedArtifact:
    state = tx.state
    row, where = catalog.artifact(state, subject), address_of(state, subject)
    artifact = ArchivedArtifact(where.group, where.artifact, row.format, row.about, row.created, row.modified)
    artifact.versions = [_version(tx, found, snapshot) for found in catalog.revisions(state, subject)]
    artifact.rules = rules.own(tx, subject)
    # Apicurio has no default level, so ours has to be written out if it is to go on binding.
    if (
        not rules.applying(state, subject, "COMPATIBILITY")
        and (level := default_level(state, subject, row.format)) != "NONE"
    ):
        artifact.rules["COMPATIBILITY"] = level
    artifact.branches = [_branch(tx, branch) for branch in branches.of_subject(state, subject)]
    if (settings := extras.settings_of(state, subject)) != NO_SETTINGS:
        snapshot.extras.artifacts.setdefault(where.group, {})[where.artifact] = settings
    return artifact


def _version(tx: Transaction, of: Revision, snapshot: Snapshot) -> ArchivedVersion:
    state = tx.state
    id, text = of.id, Text(contents.text_of(state, of), tuple(contents.links_of(state, of)))
    if isinstance(of, Draft):
        id = _draft_id(tx, of, text, snapshot)
    elif (contract := contract_of(state, of)) != NO_CONTRACT:
        snapshot.extras.contracts[id] = extras.sealed(state, contract)
    snapshot.texts[id] = text
    notes, format = catalog.notes(state, of), catalog.format_of(state, of)
    comments = [
        ArchivedComment(comment.id, comment.text, comment.created) for comment in describing.comments(state, of)
    ]
    created = catalog.stamp_of(of)
    return ArchivedVersion(
        of.label, of.number, of.global_id, id, format, of.state, notes.about, created, notes.modified, comments
    )


def contract_of(state: State, version: Version) -> Contract:
    content = state.content(version)
    return Contract(content.metadata, content.rule_set)


def _draft_id(tx: Transaction, draft: Draft, text: Text, snapshot: Snapshot) -> int:
    """Its own, unless an import has given that to other content too: in an archive an ID has one text."""
    context = names.context_of(draft.subject)
    if content_key(context, draft.id) not in tx.state.contents and snapshot.texts.get(draft.id, text) == text:
        return draft.id
    return max(allocation.counters(tx, context).id, max(snapshot.texts, default=0)) + 1


def _branch(tx: Transaction, branch: Branch) -> ArchivedBranch:
    labels = [member.label for member in catalog.members(tx.state, branch.subject, branch.name)]
    return ArchivedBranch(branch.name, branch.description, labels, branch.created, branch.modified)
