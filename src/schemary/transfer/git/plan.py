"""The steps that take a registry to what a folder asks for. Planning changes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from schemary.api.confluent import SchemaReply, SchemaRequest
from schemary.client.errors import NotFound
from schemary.client.registry import Fetched
from schemary.errors import SchemaryError
from schemary.formats.levels import baselines
from schemary.formats.source import Source
from schemary.model.contracts import Reference, property_of
from schemary.model.names import in_context, split
from schemary.model.secrets import without_secrets
from schemary.offline.checking import verdict
from schemary.offline.files import BadFile, blaming
from schemary.transfer.git.folder import Folder, Link, Wanted
from schemary.transfer.git.history import History, References
from schemary.transfer.git.layout import file_text
from schemary.transfer.git.manifest import MANIFEST, Config
from schemary.transfer.git.prune import deletions, others
from schemary.transfer.git.remote import Remote, pointing, relative, target_of
from schemary.transfer.git.steps import Configure, Plan, Register, Step

# These decide what may be registered. The others change what is registered, or where.
_CHECKS = ("compatibility", "compatibilityPolicy", "compatibilityGroup")


def plan(remote: Remote, path: Path, *, prune: bool = False) -> Plan:
    folder = Folder(path, remote)
    if prune and not folder.has_manifest:
        raise SchemaryError(f"--prune needs a {MANIFEST} in {path}, to say which subjects the folder speaks for.")
    return _Planner(remote, folder, prune=prune).plan()


class _Planner:
    def __init__(self, remote: Remote, folder: Folder, *, prune: bool) -> None:
        self._remote, self._folder, self._prune = remote, folder, prune
        self._registered = set(remote.subjects())
        self._ever_registered = set(remote.subjects(deleted=True))
        live = remote.versions([subject for subject in folder.subjects if subject in self._registered])
        self._desired = {remote.full(scope): config for scope, config in folder.manifest.configs()}
        self._current = remote.configs(list(self._desired))
        # The registry as it will be: each subject's versions, and the number of each version that is wanted.
        self._future = {subject: History(subject, live.get(subject, {})) for subject in folder.subjects}
        self._numbers: dict[Wanted, int] = {}
        self._replayed: set[Wanted] = set()
        self._sources: Fetched = {}
        self._last_number = cache(lambda subject: max(remote.client.versions(subject)))
        self._in_force = cache(lambda scope: remote.config(scope, inherited=True))

    def plan(self) -> Plan:
        order = self._folder.in_order(self._registered)
        new = [step for wanted in order if (step := self._settle(wanted))]
        notes = [f"{path} is not in {MANIFEST}, so it is left out." for path in self._folder.unlisted()]
        notes += self._overtaken()
        early, late = self._configure()
        steps = [*early, *new, *late]
        strangers = others(self._remote, self._folder, self._registered)
        if self._prune:
            future = {subject: history.versions for subject, history in self._future.items()}
            deletes, kept = deletions(self._folder, self._remote.versions(strangers), future, self._numbers)
            return Plan([*steps, *deletes], notes + kept)
        if strangers and self._folder.has_manifest:
            notes.append(f"Subjects that the manifest lacks stay without --prune: {len(strangers)}, as {strangers[0]}.")
        return Plan(steps, notes)

    def _configure(self) -> tuple[list[Step], list[Step]]:
        """The steps before and after the registrations. An alias, or defaults, would alter the history replayed."""
        early: list[Step] = []
        late: list[Step] = []
        replayed = {wanted.subject for wanted in self._replayed}
        for scope, desired in self._desired.items():
            current = self._current[scope]
            changes = {key: value for key, value in desired.items() if current.get(key) != value}
            if self._prune and scope in self._folder.subjects:
                changes |= dict.fromkeys(current.keys() - desired.keys() - ({"compatibility"} if desired else set()))
            postpone = scope in replayed or (replayed and scope not in self._folder.subjects)
            now = {key for key in changes if key in _CHECKS or not (postpone or key == "alias")}
            if changes and not desired:
                early.append(Configure(scope, current, changes, resets_all=True))
                continue
            for steps, keys in ((early, now), (late, changes.keys() - now)):
                if after := {key: value for key, value in changes.items() if key in keys}:
                    steps.append(Configure(scope, {key: current.get(key) for key in after}, after))
        return early, late

    def _settings(self, subject: str) -> Config:
        """What will govern the subject once the plan's settings are made."""
        desired, context = self._desired[subject], in_context(split(subject)[0])
        if self._current[subject] and (desired or not self._prune):
            return self._in_force(subject) | desired
        inherited = self._in_force(context) | self._desired.get(context, {})
        # A subject with settings of its own does not inherit a level.
        return inherited | {"compatibility": "BACKWARD"} | desired if desired else inherited

    def _settle(self, wanted: Wanted) -> Register | None:
        """Find the version's number, or plan its registration."""
        history = self._future[wanted.subject]
        with _blaming(wanted):
            request = self._request(wanted)
            choices = [request.references or ()]
            if not wanted.is_last and any(link.version is None for link in wanted.links):
                # Its imports meant whichever versions were the last at the time.
                choices += history.references_like(choices[0])
            # Each way to find it costs more than the one before: by its text, as printed, and by asking.
            if not (number := _matching(history, wanted, wanted.text, choices)):
                draft = SchemaReply(wanted.subject, schema_type=wanted.format, references=choices[0])
                source = self._remote.client.source(replace(draft, schema=wanted.text), fetched=self._sources)
                printed = file_text(source.validate().text, wanted.format)
                if not (
                    number := _matching(history, wanted, printed, choices) or self._look_up(history, request, choices)
                ):
                    return self._register(wanted, request, source)
        if (earlier := wanted.earlier) and history.is_planned(self._numbers[earlier]) and number in history.live:
            raise BadFile(
                str(earlier.path),
                f"is not a version of {wanted.subject!r}, though the later {wanted.path} is. "
                "History cannot be rewritten: undo the edit, or pull again",
            )
        self._numbers[wanted] = number
        return None

    def _request(self, wanted: Wanted) -> SchemaRequest:
        references = tuple(self._reference(wanted, link) for link in wanted.links)
        metadata = wanted.entry.metadata
        if metadata == without_secrets(self._future[wanted.subject].latest.metadata):
            metadata = None  # Left out, it is inherited, secrets included.
        return SchemaRequest(wanted.text, wanted.format, references or None, metadata, wanted.entry.rule_set)

    def _reference(self, wanted: Wanted, link: Link) -> Reference:
        target, version = link.target, link.version
        # An untouched file keeps the version that it was registered with, even if that version's file was edited.
        pinned = target and wanted.as_pulled and not target.as_pulled and version in self._future[link.subject].live
        if target and not pinned:
            version = self._numbers[target]
        elif version is None or version < 0:
            version = self._last_number(link.subject)
        return pointing(link.name, link.subject, version, wanted.subject)

    def _look_up(self, history: History, request: SchemaRequest, choices: list[References]) -> int | None:
        """Only the registry knows how it prints, normalizes and merges what it is given."""
        for references in dict.fromkeys(choices) if history.live else ():
            if not any(self._is_planned(reference, history.subject) for reference in references):
                with suppress(NotFound):
                    found = self._remote.client.lookup(history.subject, replace(request, references=references or None))
                    if found.version in history.versions:
                        return found.version
        return None

    def _is_planned(self, reference: Reference, referrer: str) -> bool:
        target = self._future.get(target_of(reference, referrer))
        return target is not None and target.is_planned(reference.version)

    def _register(self, wanted: Wanted, request: SchemaRequest, source: Source) -> Register:
        subject, history = wanted.subject, self._future[wanted.subject]
        settings, number = self._settings(subject), self._next_number(history)
        step = Register(subject, number, str(wanted.path), request, settings.get("compatibility", "BACKWARD"))
        if wanted.as_pulled and not history.live and (not history.versions or wanted.earlier in self._replayed):
            step.replayed = True
            self._replayed.add(wanted)
        else:
            self._judge(step, source, settings)
        reply = SchemaReply(subject, number, schema_type=wanted.format, references=request.references or ())
        reply.schema, reply.metadata = source.parse().text, request.metadata or history.latest.metadata
        reply.rule_set = request.rule_set or history.latest.rule_set
        history.add(number, reply)
        self._sources[subject, number], self._numbers[wanted] = source, number
        return step

    def _next_number(self, history: History) -> int:
        last = next(reversed(history.versions), 0)
        if history.subject in self._ever_registered and not history.is_planned(last):
            # Soft-deleted versions keep their numbers.
            with suppress(NotFound):
                last = max([last, *self._remote.client.versions(history.subject, deleted=True)])
        return last + 1

    def _judge(self, step: Register, source: Source, settings: Config) -> None:
        history = self._future[step.subject]
        numbers = list(history.versions)
        if key := settings.get("compatibilityGroup"):
            group = property_of(step.request.metadata or history.latest.metadata, key)
            numbers = [number for number in numbers if property_of(history.versions[number].metadata, key) == group]
        if not baselines(numbers, step.level):
            return
        lenient = settings.get("compatibilityPolicy", "").upper() == "LENIENT"
        result = verdict([self._source(history, number) for number in numbers], source, step.level, lenient=lenient)
        for finding in (*result.findings, *result.warnings):
            finding.version = finding.version and numbers[finding.version - 1]
        step.findings, step.warnings = result.findings, result.warnings

    def _source(self, history: History, number: int) -> Source:
        if (key := (history.subject, number)) not in self._sources:
            self._sources[key] = self._remote.client.source(history.versions[number], fetched=self._sources)
        return self._sources[key]

    def _overtaken(self) -> Iterator[str]:
        for subject, versions in self._folder.subjects.items():
            if (number := self._numbers[versions[-1]]) != (latest := max(self._future[subject].versions)):
                yield f"{versions[-1].path} is version {number} of {subject}, whose latest is {latest}."


@contextmanager
def _blaming(wanted: Wanted) -> Iterator[None]:
    try:
        with blaming(str(wanted.path)):
            yield
    except NotFound as error:
        reason = f"has a reference that neither the folder nor the registry holds: {error}"
        raise BadFile(str(wanted.path), reason) from None


def _matching(history: History, wanted: Wanted, text: str, choices: list[References]) -> int | None:
    """The version with this text and one of these references: the one that was pulled, or else the newest."""
    entry = wanted.entry
    numbers = [
        number
        for number in history.with_text(wanted.format, text)
        if sorted(relative((reply := history.versions[number]).references, wanted.subject)) in map(sorted, choices)
        and entry.metadata in (None, reply.metadata, without_secrets(reply.metadata))
        and entry.rule_set in (None, reply.rule_set)
    ]
    return entry.version if entry.version in numbers else next(iter(numbers), None)
