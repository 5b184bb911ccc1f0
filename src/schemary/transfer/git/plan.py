"""The steps that take a registry to what a folder asks for. Planning changes nothing.

The folder's versions are taken in order, references first. Each is either found among its subject's versions, or is
judged under the settings that will apply and added to the subject's `History`, where the later ones meet it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from schemary.api.confluent import ConfigBody, SchemaReply, SchemaRequest
from schemary.client.errors import NotFound
from schemary.client.registry import Fetched
from schemary.errors import SchemaryError
from schemary.formats.findings import flattened
from schemary.formats.levels import baselines
from schemary.formats.reporting import name_files
from schemary.formats.source import Source
from schemary.model.contracts import Metadata, Reference, merged_metadata, property_of
from schemary.model.secrets import without_secrets
from schemary.offline.checking import verdict
from schemary.offline.files import BadFile, errors_in
from schemary.transfer.git.folder import DesiredReference, DesiredVersion, Folder
from schemary.transfer.git.history import History, References
from schemary.transfer.git.layout import file_text
from schemary.transfer.git.manifest import MANIFEST
from schemary.transfer.git.prune import deletions, unlisted_subjects
from schemary.transfer.git.remote import Remote, reference_to, target_of
from schemary.transfer.git.settings import LEVEL, Settings
from schemary.transfer.git.severities import SeverityChanges
from schemary.transfer.git.steps import Plan, Register
from schemary.transfer.git.written import WrittenSources


def plan(remote: Remote, path: Path, *, prune: bool = False) -> Plan:
    folder = Folder(path, remote)
    if prune and not folder.has_manifest:
        raise SchemaryError(f"--prune needs a {MANIFEST} in {path}, to say which subjects the folder speaks for.")
    registered = set(remote.subjects())
    settings = Settings(remote, folder, prune=prune)
    severities = SeverityChanges(remote, folder, prune=prune)
    planner = _VersionPlanner(remote, folder, settings, severities, registered)
    for desired in folder.in_order(registered):
        with _errors_in(desired):
            planner.add(desired)

    early, late = settings.steps(replayed={step.subject for step in planner.steps if step.replayed})
    steps = [*early, *severities.steps(), *planner.steps, *late]
    notes = [f"{file} is not in {MANIFEST}, so it is left out." for file in folder.unlisted()]
    notes += [*planner.outdated_files(), *severities.notes()]
    unlisted = unlisted_subjects(remote, folder, registered)
    if prune:
        future = {subject: history.versions for subject, history in planner.histories.items()}
        deletes, kept = deletions(folder, remote.versions(unlisted), future, planner.numbers)
        return Plan([*steps, *deletes], notes + kept)
    if unlisted and folder.has_manifest:
        notes.append(f"Subjects that the manifest lacks stay without --prune: {len(unlisted)}, as {unlisted[0]}.")
    return Plan(steps, notes)


class _VersionPlanner:
    def __init__(
        self, remote: Remote, folder: Folder, settings: Settings, severities: SeverityChanges, registered: set[str]
    ) -> None:
        self._client, self._folder, self._settings = remote.client, folder, settings
        self._ever_registered = set(remote.subjects(deleted=True))
        live = remote.versions([subject for subject in folder.subjects if subject in registered])
        self.histories = {subject: History(subject, live.get(subject, {})) for subject in folder.subjects}
        """Each subject's versions as they will be."""
        self.numbers: dict[DesiredVersion, int] = {}
        self.steps: list[Register] = []
        self._replayed: set[DesiredVersion] = set()
        self._sources: Fetched = {}
        self._severities, self._written = severities, WrittenSources(self.histories)
        self._latest_number = cache(lambda subject: max(remote.client.versions(subject)))

    def add(self, desired: DesiredVersion) -> None:
        """Find the version's number, or plan its registration."""
        history, request = self.histories[desired.subject], self._request(desired)
        choices = [request.references or ()]
        if not desired.is_last and any(reference.version is None for reference in desired.references):
            # Its imports meant whichever versions were the last at the time.
            choices += history.references_like(choices[0])

        # Each way to find it costs more than the one before: by its text, as a registry prints it, and by asking.
        number = history.find(desired, desired.text, choices)
        if number is None:
            source = self._parsed(desired, request)
            number = history.find(desired, file_text(source.validate().text, desired.format), choices)
            number = number or self._look_up(history, request, choices)
            if number is None:
                self._register(desired, request, source)
                return

        earlier = desired.earlier
        if earlier and history.is_planned(self.numbers[earlier]) and number in history.live:
            raise BadFile(
                str(earlier.path),
                f"is not a version of {desired.subject!r}, though the later {desired.path} is. "
                "History cannot be rewritten: undo the edit, or pull again",
            )
        self.numbers[desired] = number
        self._written.files[desired.subject, number] = desired

    def outdated_files(self) -> Iterator[str]:
        """A note for each subject whose last file is not its latest version."""
        for subject, versions in self._folder.subjects.items():
            number, latest = self.numbers[versions[-1]], max(self.histories[subject].versions)
            if number != latest:
                yield f"{versions[-1].path} is version {number} of {subject}, whose latest is {latest}."

    def _request(self, desired: DesiredVersion) -> SchemaRequest:
        references = tuple(self._pinned(desired, reference) for reference in desired.references)
        metadata = desired.entry.metadata
        if metadata == without_secrets(self.histories[desired.subject].latest.metadata):
            metadata = None  # Left out, it is inherited, secrets included.
        return SchemaRequest(desired.text, desired.format, references or None, metadata, desired.entry.rule_set)

    def _pinned(self, desired: DesiredVersion, reference: DesiredReference) -> Reference:
        target, version = reference.target, reference.version
        if target is not None:
            # An untouched file keeps the version that it was registered with, even if that version's file was edited.
            only_target_edited = desired.as_pulled and not target.as_pulled
            if version is None or not (only_target_edited and version in self.histories[target.subject].live):
                version = self.numbers[target]
        elif version is None or version < 0:
            version = self._latest_number(reference.subject)
        return reference_to(reference.name, reference.subject, version, desired.subject)

    def _parsed(self, desired: DesiredVersion, request: SchemaRequest) -> Source:
        draft = SchemaReply(desired.subject, schema_type=desired.format, references=request.references or ())
        return self._client.source(replace(draft, schema=desired.text), fetched=self._sources)

    def _look_up(self, history: History, request: SchemaRequest, choices: list[References]) -> int | None:
        """Only the registry knows how it prints, normalizes and merges what it is given."""
        if not history.live:
            return None
        for references in dict.fromkeys(choices):
            if any(self._is_planned(reference, history.subject) for reference in references):
                continue
            with suppress(NotFound):
                found = self._client.lookup(history.subject, replace(request, references=references or None))
                if found.version in history.versions:
                    return found.version
        return None

    def _is_planned(self, reference: Reference, referrer: str) -> bool:
        target = self.histories.get(target_of(reference, referrer))
        return target is not None and target.is_planned(reference.version)

    def _register(self, desired: DesiredVersion, request: SchemaRequest, source: Source) -> None:
        subject, history = desired.subject, self.histories[desired.subject]
        number, level = self._next_number(history), self._settings.in_force(subject)[LEVEL]
        step = Register(subject, number, str(desired.path), request, level)
        reply = SchemaReply(subject, number, schema_type=desired.format, references=request.references or ())
        reply.schema = source.parse().text
        reply.metadata = request.metadata or history.latest.metadata
        reply.rule_set = request.rule_set or history.latest.rule_set

        only_replays_so_far = not history.live and (not history.versions or desired.earlier in self._replayed)
        if desired.as_pulled and only_replays_so_far:
            step.replayed = True
            self._replayed.add(desired)
        else:
            self._judge(step, self._written.of(desired, source, reply.references), reply.metadata)
        history.add(number, reply)
        self._sources[subject, number] = source
        self.numbers[desired] = number
        self._written.files[subject, number] = desired
        self.steps.append(step)

    def _next_number(self, history: History) -> int:
        last = next(reversed(history.versions), 0)
        if history.subject in self._ever_registered and not history.is_planned(last):
            # Soft-deleted versions keep their numbers.
            with suppress(NotFound):
                last = max([last, *self._client.versions(history.subject, deleted=True)])
        return last + 1

    def _judge(self, step: Register, source: Source, metadata: Metadata | None) -> None:
        history = self.histories[step.subject]
        config = msgspec.convert(self._settings.in_force(step.subject), ConfigBody)
        numbers = _same_compatibility_group(history, metadata, config)
        if not baselines(numbers, step.level):
            return
        lenient = (config.compatibility_policy or "").upper() == "LENIENT"
        earlier = [self._source(history, number) for number in numbers]
        severities = self._severities.in_force(step.subject)
        result = verdict(earlier, source, step.level, lenient=lenient, severities=severities)
        name_files([*result.findings, *result.warnings], source, step.file, self._written.paths)
        for finding in flattened([*result.findings, *result.warnings]):
            if finding.version:
                finding.version = numbers[finding.version - 1]
        step.findings, step.warnings = result.findings, result.warnings

    def _source(self, history: History, number: int) -> Source:
        key = history.subject, number
        if key not in self._sources:
            self._sources[key] = self._client.source(history.versions[number], fetched=self._sources)
        return self._sources[key]


def _same_compatibility_group(history: History, metadata: Metadata | None, config: ConfigBody) -> list[int]:
    """The versions that a new one with this metadata is compared with."""
    key = config.compatibility_group
    if not key:
        return list(history.versions)

    def once_registered(metadata: Metadata | None) -> Metadata | None:
        return merged_metadata(config.default_metadata or None, metadata, config.override_metadata or None)

    group = property_of(once_registered(metadata), key)
    return [
        number
        for number, version in history.versions.items()
        if property_of(version.metadata if number in history.live else once_registered(version.metadata), key) == group
    ]


@contextmanager
def _errors_in(desired: DesiredVersion) -> Iterator[None]:
    try:
        with errors_in(str(desired.path)):
            yield
    except NotFound as error:
        reason = f"has a reference that neither the folder nor the registry holds: {error}"
        raise BadFile(str(desired.path), reason) from None
