"""The steps that take a registry to what a folder asks for. Planning changes nothing.

The folder's versions are taken in order, references first. Each is either found among its subject's versions, or is
judged under the settings that will apply and added to the subject's `History`, where the later ones meet it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from schemary.api.confluent import SchemaReply, SchemaRequest
from schemary.client.errors import NotFound
from schemary.client.registry import Fetched
from schemary.contracts.admission.versions import Contracted
from schemary.errors import SchemaryError
from schemary.formats.reporting import name_files
from schemary.formats.source import Source
from schemary.model.contracts import (
    Metadata,
    Reference,
    RuleSet,
    checked_metadata,
    checked_rules,
    property_of,
    without_version,
)
from schemary.model.errors import InvalidRuleSet
from schemary.offline.files import BadFile, errors_in
from schemary.transfer.git.consumers import ConsumerChanges
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.effects import describe_change, mark_weakened_settings, refuse_weakening
from schemary.transfer.git.folder import DesiredReference, DesiredVersion, Folder
from schemary.transfer.git.history import History, References
from schemary.transfer.git.judging import Judge, mark_refused_by_modes, mark_unparsable_rules
from schemary.transfer.git.layout import file_text
from schemary.transfer.git.loadable import LoadableForms
from schemary.transfer.git.manifest import LEVEL, MANIFEST
from schemary.transfer.git.prune import deletions, unlisted_subjects
from schemary.transfer.git.remote import Remote, Versions, reference_to, relative, target_of
from schemary.transfer.git.reverts import undoes_unseen_work
from schemary.transfer.git.settings import Settings
from schemary.transfer.git.severities import SeverityChanges
from schemary.transfer.git.steps import Delete, Plan, Register, Step
from schemary.transfer.git.written import WrittenSources

_ONLY_IF_LATEST = -1
"""As a request's version: register the schema even if an earlier version has it."""


def plan(remote: Remote, path: Path, *, prune: bool = False, allow_weakening: bool = False) -> Plan:
    folder = Folder(path, remote)
    if prune and not folder.has_manifest:
        raise SchemaryError(f"--prune needs a {MANIFEST} in {path}, to say which subjects the folder speaks for.")
    if prune and not (folder.subjects or folder.manifest.consumers):
        raise SchemaryError(f"{path / MANIFEST} lists no subjects, so --prune would delete them all.")
    registered = set(remote.subjects())
    settings = Settings(remote, folder, prune=prune)
    severities = SeverityChanges(remote, folder, prune=prune)
    in_order = folder.in_order(registered)
    live = remote.versions_among([subject for subject in folder.subjects if subject in registered], len(registered))
    unlisted = unlisted_subjects(remote, folder, registered) if folder.subjects or not folder.manifest.consumers else []
    consumers = ConsumerChanges(remote, path, folder.manifest, own=folder.subjects.keys(), prune=prune)
    doomed = remote.versions(unlisted) if prune else {}
    notes = [f"{file} is not in {MANIFEST}, so it is left out." for file in folder.unlisted()]

    # Pruning takes a subject back to its pulled version by deleting the later ones, unless one of them has to stay.
    rewound = set(folder.subjects) if prune else set()
    while True:
        planner = _VersionPlanner(remote, folder, settings, severities, consumers, live, prune=prune, rewound=rewound)
        for desired in in_order:
            with _errors_in(desired):
                planner.add(desired)
        future = {subject: history.versions for subject, history in planner.histories.items()}
        deletes, kept = deletions(folder, doomed, future, planner.numbers) if prune else ([], [])
        if not (stuck := rewound.intersection(planner.not_latest_after(deletes))):
            break
        rewound -= stuck

    early, late = settings.steps(replayed={step.subject for step in planner.steps if step.replayed})
    steps: list[Step] = [*early, *severities.steps(), *planner.steps, *late, *deletes]
    mark_unparsable_rules(steps)
    mark_refused_by_modes(remote, steps)
    mark_weakened_settings(remote, steps, settings, severities, registered)
    if not allow_weakening:
        refuse_weakening(steps)
    steps = [*consumers.early, *steps, *consumers.late(planner.steps, planner.sources)]
    notes += [*planner.notes, *severities.notes(), *dict.fromkeys(consumers.notes), *kept]
    if unlisted and folder.has_manifest and not prune:
        notes.append(f"Subjects that the manifest lacks stay without --prune: {len(unlisted)}, as {unlisted[0]}.")
    return Plan(steps, notes)


class _VersionPlanner:
    def __init__(
        self,
        remote: Remote,
        folder: Folder,
        settings: Settings,
        severities: SeverityChanges,
        consumers: ConsumerChanges,
        live: Mapping[str, Versions],
        *,
        prune: bool,
        rewound: Collection[str],
    ) -> None:
        self._remote, self._client, self._folder, self._settings = remote, remote.client, folder, settings
        self._consumers, self._prune, self._rewound = consumers, prune, rewound
        self._ever_registered = cache(lambda: set(remote.subjects(deleted=True)))
        self.histories = {subject: History(subject, live.get(subject, {})) for subject in folder.subjects}
        """Each subject's versions as they will be."""
        self.numbers: dict[DesiredVersion, int] = {}
        self.steps: list[Register] = []
        self.notes: list[str] = []
        self._matches: dict[DesiredVersion, list[int]] = {}
        """All the versions that each one is. After a revert there are several."""
        self._replayed: set[DesiredVersion] = set()
        self.sources: Fetched = {}
        self._judge, self._written = Judge(remote, settings, severities), WrittenSources(self._as_written)
        self._forms = LoadableForms(remote, self.histories)
        self._latest_number = cache(lambda subject: max(remote.client.versions(subject)))

    def add(self, desired: DesiredVersion) -> None:
        """Find the version's number, or plan its registration."""
        request = self._request(desired)
        matches = self._find(desired, request)
        # A version that holds the file as it is written stays, and pulled history is replayed as it was.
        if not desired.as_pulled and self.histories[desired.subject].latest_number not in matches:
            written, source = request, self._parsed(desired, request)
            request = self._forms.of(desired.subject, written, source)
            matches = matches if request == written else sorted({*matches, *self._find(desired, request)})
            if not (matches or desired.is_last):
                matches = self._forms.written_in(desired.subject, source)
        self._matches[desired] = matches
        number = self._choose(desired, matches)
        if number is None:
            self._register(desired, request, restores=max(matches, default=None))
        else:
            self.numbers[desired] = number
            self._written.files[desired.subject, number] = desired

    def not_latest_after(self, deletes: Sequence[Delete]) -> Iterator[str]:
        """The subjects that would have a version after that of their last file."""
        deleted = {(step.subject, step.version) for step in deletes}
        for subject, versions in self._folder.subjects.items():
            last = self.numbers[versions[-1]]
            if any(number > last and (subject, number) not in deleted for number in self.histories[subject].versions):
                yield subject

    def _find(self, desired: DesiredVersion, request: SchemaRequest) -> list[int]:
        history, choices = self.histories[desired.subject], [request.references or ()]
        if not desired.is_last and any(reference.version is None for reference in desired.references):
            # Its imports meant whichever versions were the last at the time.
            choices += history.references_like(choices[0])

        def printings() -> Iterator[tuple[str, list[References]]]:
            """Each costs more than the last: as it is written, indented, as a registry prints it, and by asking."""
            yield request.schema or "", choices
            yield file_text(request.schema or "", desired.format), choices
            yield self._printed(desired, request), choices
            if found := self._look_up(history, request, choices):
                yield file_text(found.schema or "", desired.format), [relative(found.references, desired.subject)]

        matches: set[int] = set()
        for text, references in printings():
            numbers = history.find(desired.format, text, references)
            matches.update(number for number in numbers if self._has_contract(desired, history.versions[number]))
            if history.latest_number in matches or (matches and not desired.is_last):
                break
        return sorted(matches)

    def _printed(self, desired: DesiredVersion, request: SchemaRequest) -> str:
        return file_text(self._parsed(desired, request).validate().text, desired.format)

    def _has_contract(self, desired: DesiredVersion, version: SchemaReply) -> bool:
        """Only a manifest's last entry says, by leaving out metadata or rules, that there are to be none."""
        stated, stored = Contract.of(desired.entry), Contract.of(version)
        if not (desired.is_last and desired.states_contract):
            stated = stated.filled_from(stored)
        prune = self._prune and desired.is_last
        if stated.describes(stored, prune=prune):
            return True
        return stated.once_registered(self._settings.in_force(desired.subject)).describes(stored, prune=prune)

    def _choose(self, desired: DesiredVersion, matches: list[int]) -> int | None:
        """Which of the versions that it is stands for it. None if it has to be registered, be it once more."""
        history, earlier, pulled = self.histories[desired.subject], desired.earlier, desired.entry.version
        floor = self.numbers[earlier] if earlier else 0
        if in_order := [number for number in matches if number >= floor]:
            if not desired.is_last:
                return pulled if pulled in in_order else in_order[0]
            if history.latest_number in in_order:
                return history.latest_number
            return pulled if pulled in in_order and desired.subject in self._rewound else None
        if not (matches and earlier and history.is_planned(floor)):
            return None if desired.is_last else max(matches, default=None)
        listed = {self.numbers.get(each) for each in self._folder.subjects[desired.subject]}
        if listed.isdisjoint(matches):
            raise BadFile(
                str(earlier.path),
                f"is not a version of {desired.subject!r}, though the later {desired.path} is. "
                "History cannot be rewritten: undo the edit, or pull again",
            )
        return None

    def _request(self, desired: DesiredVersion) -> SchemaRequest:
        references = tuple(self._pinned(desired, reference) for reference in desired.references)
        latest = Contract.of(self.histories[desired.subject].latest)
        stated = Contract.of(desired.entry) if desired.states_contract else latest
        stated = stated.with_secrets(latest, prune=self._prune)
        # A part that a request leaves out is inherited, so only an empty one removes it.
        empty = Contract(latest.metadata and Metadata(), latest.rule_set and RuleSet())
        metadata, rule_set = stated.filled_from(empty)
        return SchemaRequest(desired.text, desired.format, references or None, metadata, rule_set)

    def _pinned(self, desired: DesiredVersion, reference: DesiredReference) -> Reference:
        target, version = reference.target, reference.version
        if target is not None:
            # An untouched file keeps the version that it was registered with, even if that version's file was edited.
            stays = desired.as_pulled and (not target.as_pulled or version in self._matches[target])
            if version is None or not (stays and version in self.histories[target.subject].live):
                version = self.numbers[target]
        elif version is None or version < 0:
            version = self._latest_number(reference.subject)
        return reference_to(reference.name, reference.subject, version, desired.subject)

    def _parsed(self, desired: DesiredVersion, request: SchemaRequest) -> Source:
        draft = SchemaReply(desired.subject, schema_type=desired.format, references=request.references or ())
        return self._client.source(replace(draft, schema=request.schema), fetched=self.sources)

    def _as_written(self, desired: DesiredVersion) -> tuple[Source, References]:
        request = self._request(desired)
        return self._parsed(desired, request), request.references or ()

    def _look_up(self, history: History, request: SchemaRequest, choices: list[References]) -> SchemaReply | None:
        """Only the registry knows how it prints, normalizes and merges what it is given."""
        if not history.live:
            return None
        request = replace(request, metadata=request.metadata and without_version(request.metadata))
        for references in dict.fromkeys(choices):
            if any(self._is_planned(reference, history.subject) for reference in references):
                continue
            with suppress(NotFound):
                found = self._client.lookup(history.subject, replace(request, references=references or None))
                if found.version in history.versions:
                    return history.versions[found.version]
        return None

    def _is_planned(self, reference: Reference, referrer: str) -> bool:
        target = self.histories.get(target_of(reference, referrer))
        return target is not None and target.is_planned(reference.version)

    def _register(self, desired: DesiredVersion, request: SchemaRequest, *, restores: int | None) -> None:
        subject, history = desired.subject, self.histories[desired.subject]
        config, source = self._settings.in_force(subject), self._parsed(desired, request)
        number = self._next_number(history)
        request = replace(request, version=_ONLY_IF_LATEST) if restores else request
        step = Register(subject, number, str(desired.path), request, config[LEVEL], restores=restores)
        only_replays_so_far = not history.live and (not history.versions or desired.earlier in self._replayed)
        step.replayed = desired.as_pulled and only_replays_so_far
        step.unchecked = step.replayed and self._remote.is_schemary(subject)
        if step.replayed:
            self._replayed.add(desired)

        contract = Contract(checked_metadata(request.metadata), checked_rules(request.rule_set))
        # A manifest's defaults are set after pulled history is in.
        contract = contract if step.replayed else contract.once_registered(config)
        step.removes = [] if step.replayed else list(contract.lacks(Contract.of(history.latest)))
        reply = SchemaReply(subject, number, schema_type=desired.format, references=request.references or ())
        reply.schema, reply.metadata, reply.rule_set = source.validate().text, *contract
        self._check(step, self._written.of(desired), reply)
        if history.versions and not step.replayed:
            describe_change(
                step, self._source(history, history.latest_number), Contract.of(history.latest), source, contract
            )
        if undoes_unseen_work(self._remote, self._folder.path, desired, history, step):
            step.refusal = (
                f"{subject} has changed since the pull, and Git does not show version {history.latest_number} in this "
                "folder. Pull to keep it. To undo it, fetch Git's history or drop the entry's `pulled`"
            )
        if desired.is_last:
            self.notes += _missing_secrets(subject, contract.metadata)

        history.add(number, reply)
        self.sources[subject, number] = source
        self.numbers[desired] = number
        self._written.files[subject, number] = desired
        self.steps.append(step)

    def _check(self, step: Register, source: Source, reply: SchemaReply) -> None:
        history = self.histories[step.subject]
        if not step.unchecked:
            self._judge.compare(step, source, reply.metadata, history, partial(self._source, history))
            latest = partial(self._source, history, history.latest_number) if history.versions else None
            self._consumers.judge(step, source, latest)
            name_files([*step.findings, *step.warnings], source, step.file, self._written.paths)
            if reply.rule_set and not step.replayed:
                before = None
                if history.versions:
                    before = Contracted(self._source(history, history.latest_number), *Contract.of(history.latest))
                self._judge.check_rules(step, Contracted(source, *Contract.of(reply)), before)
            if step.replayed and step.findings:
                self.notes.append(
                    f"This registry cannot skip its check for the pulled history of {step.subject}. "
                    "Copy it with `schemary migrate`, or list only the later versions."
                )
        refers_ahead = any(self._is_planned(reference, step.subject) for reference in reply.references)
        if self._remote.is_schemary(step.subject) and not (step.findings or refers_ahead):
            step.findings = self._judge.ask(step, history)

    def _next_number(self, history: History) -> int:
        last = history.latest_number
        if history.subject in self._ever_registered() and not history.is_planned(last):
            # Soft-deleted versions keep their numbers.
            with suppress(NotFound):
                last = max([last, *self._client.versions(history.subject, deleted=True)])
        return last + 1

    def _source(self, history: History, number: int) -> Source:
        key = history.subject, number
        if key not in self.sources:
            self.sources[key] = self._client.source(history.versions[number], fetched=self.sources)
        return self.sources[key]


def _missing_secrets(subject: str, metadata: Metadata | None) -> Iterator[str]:
    for key in (metadata and metadata.sensitive) or ():
        if property_of(metadata, key) is None:
            yield f"The sensitive property {key!r} of {subject} has no value, here or in the registry. Set it there."


@contextmanager
def _errors_in(desired: DesiredVersion) -> Iterator[None]:
    try:
        with errors_in(str(desired.path)):
            yield
    except InvalidRuleSet as error:
        raise BadFile(str(desired.path), f"has a ruleSet in {MANIFEST} that is not valid: {error}") from None
    except NotFound as error:
        reason = f"has a reference that neither the folder nor the registry holds: {error}"
        raise BadFile(str(desired.path), reason) from None
