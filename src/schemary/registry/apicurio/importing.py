"""The administrator's import of a snapshot, in one commit. It keeps IDs, or refuses the whole."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from schemary.formats.source import Source
from schemary.formats.table import schema_class
from schemary.model import names
from schemary.model.contracts import MAX_NUMBER, Reference, checked_metadata, checked_rules
from schemary.registry.apicurio import branches, catalog, contents, extras, groups, publishing, rules
from schemary.registry.apicurio.addresses import Address, address, check_group, checked_label
from schemary.registry.apicurio.import_parsing import Reading
from schemary.registry.apicurio.rows import NOTHING, About, Artifact, Branch, Comment, Revision, VersionNotes
from schemary.registry.apicurio.snapshot import ArchivedArtifact, ArchivedVersion, RuleValues, Snapshot, contract_of
from schemary.registry.engine.caller import Action, Caller
from schemary.registry.engine.schema_rows import Group, Version, group_key
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotPermitted
from schemary.registry.security import access
from schemary.registry.subjects import allocation, associations
from schemary.registry.subjects.allocation import Details
from schemary.registry.subjects.inheritance import common_level, default_level, require_writable
from schemary.registry.subjects.proposals import Candidate
from schemary.registry.subjects.queries import pick

T = TypeVar("T")

INVALID_LABEL = "schemary.invalid"
"""On an imported version that could not have been registered, with the reason."""
ELSEWHERE = "Nothing was imported. Import into another context, at /contexts/NAME/apis/registry/v3/admin/import."


class Options(NamedTuple):
    keep_global_ids: bool = True
    keep_content_ids: bool = True
    require_empty: bool = False
    skip_contract_rules: bool = False


def as_administrator(
    caller: Caller, action: Action, decide: Callable[[Transaction], T]
) -> tuple[Caller, Callable[[Transaction], T]]:
    """The grant on backups stands in for those on subjects. The audit log still names the caller."""

    def checked(tx: Transaction) -> T:
        access.require_grant(tx.state, caller, action, "ADMIN", "backups")
        tx.formats = catalog.SHOWN
        return decide(tx)

    return replace(caller, unrestricted=True), checked


class Import:
    """A decision."""

    def __init__(self, snapshot: Snapshot, readings: Mapping[int, Reading], context: str, options: Options) -> None:
        self.snapshot, self.readings, self.context, self.options = snapshot, readings, context, options
        self.artifacts = {address(context, artifact.group, artifact.id): artifact for artifact in snapshot.artifacts}
        self.numbers = {
            (where, label): n for where, artifact in self.artifacts.items() for label, n in _numbered(artifact)
        }

    def __call__(self, tx: Transaction) -> None:
        state, context, snapshot = tx.state, self.context, self.snapshot
        require_writable(state, names.qualify(context))
        present = list(catalog.subjects(tx, context, None))
        if present and self.options.require_empty:
            raise Conflict(f"The registry is not empty, and requireEmptyRegistry is true. {ELSEWHERE}")
        if snapshot.contract_rules and not self.options.skip_contract_rules:
            raise Conflict(
                "The archive has Apicurio's contract rules, which Schemary cannot import. Nothing was imported. "
                "To leave them behind, add skipContractRules=true."
            )
        versions = [version for artifact in snapshot.artifacts for version in artifact.versions]
        allocation.raise_counters(
            tx,
            context,
            id=min(max(snapshot.texts, default=0), MAX_NUMBER) * self.options.keep_content_ids,
            global_id=max((version.global_id for version in versions), default=0) * self.options.keep_global_ids,
        )
        for group in snapshot.groups:
            check_group(group.name)
            if group.name != names.DEFAULT_GROUP and not state.get(Group, group_key(context, group.name)):
                groups.put(tx, context, group)
        self._set_shared_rules(tx, set(present) - {where.subject for where in self.artifacts})
        for where, artifact in self.artifacts.items():
            try:
                self._add_artifact(tx, where, artifact)
            except Conflict as error:
                raise NotPermitted(
                    f"Artifact {where} clashes with this registry: {str(error).rstrip('.')}. {ELSEWHERE}"
                ) from None
        counts = {"artifacts": len(snapshot.artifacts), "versions": len(versions)}
        tx.audit("archive.import", target=names.describe(names.qualify(context)), after=counts)

    def _set_shared_rules(self, tx: Transaction, others: set[str]) -> None:
        """Not where they would reach artifacts from elsewhere: then each imported artifact gets them as its own."""
        shared = {} if others else {names.qualify(self.context): self.snapshot.rules}
        for group, values in self.snapshot.group_rules.items():
            check_group(group)
            if others.isdisjoint(catalog.subjects(tx, self.context, group)):
                shared[names.group_scope(self.context, group)] = values
        for scope, values in shared.items():
            for rule, value in values.items():
                rules.put(tx, scope, rule, rules.checked(rule, value))
        if not others:
            extras.apply(tx, names.qualify(self.context), self.snapshot.extras.context)

    def _add_artifact(self, tx: Transaction, where: Address, artifact: ArchivedArtifact) -> None:
        if self._is_imported_read_only(tx, where, artifact):
            return
        require_writable(tx.state, where.subject)
        if new := not catalog.exists(tx, where):
            row = Artifact(where.subject, 0, artifact.format, artifact.about, artifact.created, artifact.modified)
            publishing.put_artifact(tx, where, row, default_level="NONE")
        elif not catalog.can_follow(format := catalog.artifact(tx.state, where.subject).format, artifact.format):
            raise Conflict(f"it is {format} here, and {artifact.format} in the archive")
        held = {found.label: found for found in catalog.revisions(tx.state, where.subject)}
        for version in sorted(artifact.versions, key=lambda version: self.numbers[where, version.label]):
            if known := held.get(version.label):
                self._require_same(tx, known, version)
            else:
                held[version.label] = self._add_version(tx, where, version)
        for branch in artifact.branches:
            if branch.name not in branches.SYSTEM:
                members = tuple(held[label].global_id for label in dict.fromkeys(branch.labels) if label in held)
                name = checked_label(branch.name, "branch ID")
                tx.put(Branch(where.subject, 0, name, branch.description, members, branch.created, branch.modified))
        if new:
            self._pin_rules(tx, where, artifact)
            extras.apply(tx, where.subject, self.snapshot.extras.of_artifact(artifact))

    def _is_imported_read_only(self, tx: Transaction, where: Address, artifact: ArchivedArtifact) -> bool:
        """The mode that an archive brought must not make its second import fail."""
        if not (self.snapshot.extras.of_artifact(artifact).mode or "").startswith("READONLY"):
            return False
        held = {found.label: found for found in catalog.revisions(tx.state, where.subject)}
        if not catalog.exists(tx, where) or any(version.label not in held for version in artifact.versions):
            return False
        for version in artifact.versions:
            self._require_same(tx, held[version.label], version)
        return True

    def _contract(self, tx: Transaction, version: ArchivedVersion) -> extras.Contract:
        if (given := self.snapshot.extras.contracts.get(version.content_id)) is None:
            return extras.NO_CONTRACT
        contract = extras.opened(tx.state, given)
        return extras.Contract(checked_metadata(contract.metadata), checked_rules(contract.rule_set))

    def _require_same(self, tx: Transaction, known: Revision, version: ArchivedVersion) -> None:
        """So that importing an archive twice is harmless."""
        same_text = contents.text_of(tx.state, known) == self.snapshot.texts[version.content_id].text
        same_global_id = self._global_id(version) in (None, known.global_id)
        if not (same_text and same_global_id and self._content_id(version) in (None, known.id)):
            raise Conflict(f"its version '{version.label}' is here with other content or other IDs")
        if isinstance(known, Version) and self._contract(tx, version) not in (
            extras.NO_CONTRACT,
            contract_of(tx.state, known),
        ):
            raise Conflict(f"its version '{version.label}' is here with other metadata or another rule set")

    def _add_version(self, tx: Transaction, where: Address, version: ArchivedVersion) -> Revision:
        state, global_id = tx.state, self._global_id(version)
        if global_id and catalog.with_global_id(state, self.context, global_id):
            raise Conflict(f"the global ID {global_id} belongs to another version")
        added: Revision
        if version.state == "DRAFT":
            sent = self.snapshot.texts[version.content_id]
            draft = publishing.new_draft(tx, where, version.format, version.label, sent.text, sent.links)
            added = replace(draft, created_at=version.created.at, created_by=version.created.by)
            added = replace(added, global_id=global_id or draft.global_id, id=self._content_id(version) or draft.id)
            tx.put(added)
        else:
            added = self._store_version(tx, where, version)
        about = version.about
        if (reading := self.readings.get(version.content_id)) and reading.problem:
            about = about.edited(About(labels={**(about.labels or {}), INVALID_LABEL: reading.problem}))
        if about != NOTHING:
            tx.put(VersionNotes(where.subject, added.number, added.global_id, about, version.modified))
        for comment in version.comments:
            id = checked_label(comment.id, "comment ID")
            tx.put(Comment(where.subject, added.number, added.global_id, id, comment.text, comment.created))
        return added

    def _store_version(self, tx: Transaction, where: Address, version: ArchivedVersion) -> Revision:
        sent, number = self.snapshot.texts[version.content_id], self.numbers[where, version.label]
        if pick(tx.state.subjects.get(where.subject, ()), number, deleted=True):
            raise Conflict(f"its version number {number} is taken")
        references = tuple(self._references(tx, version))
        associations.require_open(tx.state, where.subject, references)
        reading = self.readings.get(version.content_id)
        text = (reading and reading.text) or sent.text.removeprefix(contents.BOM)
        contract = self._contract(tx, version)
        candidate = Candidate(Source(version.format, text), text, references, contract.metadata, contract.rule_set)
        details = Details(
            where.group,
            original=sent.text,
            label=version.label,
            global_id=self._global_id(version),
            created_at=version.created.at,
            created_by=version.created.by,
        )
        stored = allocation.store_version(
            tx, where.subject, candidate, details, number=number, id=self._content_id(version)
        )
        if version.state in ("DEPRECATED", "DISABLED"):
            tx.put(stored := replace(stored, state=version.state))
        if (reading and reading.problem) or any(reference.version == 0 for reference in references):
            tx.put(stored := replace(stored, invalid=True))
        return stored

    def _references(self, tx: Transaction, version: ArchivedVersion) -> Iterator[Reference]:
        """One that leads nowhere gets the number 0, which no version will ever have."""
        for link in self.snapshot.texts[version.content_id].links:
            target = address(self.context, link.group, link.artifact)
            number = self.numbers.get((target, link.label or ""))
            if number is None and catalog.exists(tx, target):
                held = catalog.labelled(tx.state, target.subject, link.label or "")
                number = held.number if held else None
            yield Reference(link.name, names.split(target.subject)[1], number or 0)

    def _pin_rules(self, tx: Transaction, where: Address, artifact: ArchivedArtifact) -> None:
        """Whatever this registry's own settings are, the artifact keeps the rules that bound it before."""
        bound: RuleValues = self.snapshot.rules | self.snapshot.group_rules.get(artifact.group, {}) | artifact.rules
        if not schema_class(artifact.format).comparable:
            bound["COMPATIBILITY"] = "NONE"
        for rule in rules.RULE_TYPES:
            unset = default_level(tx.state, where.subject, artifact.format) if rule == "COMPATIBILITY" else "NONE"
            now = common_level(rules.applying(tx.state, where.subject, rule) or unset)
            wanted = rules.checked(rule, bound.get(rule, "NONE"))
            if wanted != now or rule in artifact.rules:
                rules.put(tx, where.subject, rule, wanted)

    def _global_id(self, version: ArchivedVersion) -> int | None:
        return version.global_id if self.options.keep_global_ids and version.global_id > 0 else None

    def _content_id(self, version: ArchivedVersion) -> int | None:
        return version.content_id if self.options.keep_content_ids else None


def _numbered(artifact: ArchivedArtifact) -> Iterator[tuple[str, int]]:
    """Each label's number: the archive's, or else the label itself, or else its place in time. A draft's is 0."""
    versions = sorted((v for v in artifact.versions if v.state != "DRAFT"), key=lambda v: (v.created.at, v.global_id))
    for numbers in (
        [version.number for version in versions],
        [int(v.label) if checked_label(v.label).isdecimal() else 0 for v in versions],
        list(range(1, len(versions) + 1)),
    ):
        if len(set(numbers)) == len(numbers) and all(0 < number <= MAX_NUMBER for number in numbers):
            break
    yield from zip((version.label for version in versions), numbers, strict=True)
    yield from ((checked_label(version.label), 0) for version in artifact.versions if version.state == "DRAFT")
