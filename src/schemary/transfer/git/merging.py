"""The manifest and the files that a folder has after a pull. This reads the registry and the disk, and writes neither.

Files that are just as a pull wrote them are replaced and removed freely, once the registry is known to have moved on.
All others are someone's work: they stay where they are, and the manifest is arranged around them.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from schemary.errors import SchemaryError
from schemary.formats.severities import Severities
from schemary.model.names import DEFAULT_CONTEXT, context_of, qualify
from schemary.offline.detection import format_of, is_idl
from schemary.offline.files import BadFile, inside
from schemary.offline.loader import Loader
from schemary.transfer.git.contracts import Contract, config_with_secrets, config_without_secrets
from schemary.transfer.git.folder import Folder, subjects_by_file_name
from schemary.transfer.git.idl import idl_files
from schemary.transfer.git.layout import Layout, file_text, read_file_text
from schemary.transfer.git.local import LocalVersion, local_versions
from schemary.transfer.git.manifest import SEVERITIES, Config, Entry, Manifest, Subject, digest
from schemary.transfer.git.remote import Remote, relative, target_of
from schemary.transfer.git.stated import require_none_lost, settings_digest

_UNAPPLIED = "has changes that the registry lacks; apply them, or pull with --force"


class Merge:
    def __init__(
        self, remote: Remote, folder: Path, found: Manifest | None, *, prefix: str | None, force: bool
    ) -> None:
        self._remote, self._folder, self._force = remote, folder, force
        self._prefix = prefix if prefix is not None else found.prefix if found else ""
        subjects = remote.subjects()
        self.live = remote.versions_among(list(filter(self.selects, subjects)), len(subjects))
        self.earlier = found or self._adopted()
        self.files: dict[str, str] = {}
        """The text of each file that is the registry's to write."""
        self.notes: list[str] = []
        self._loader, self._idl = Loader(), idl_files(folder, self.earlier.project(folder))
        self._local = {
            remote.full(name): self._local_versions(remote.full(name), subject)
            for name, subject in self.earlier.subjects.items()
            if subject.versions
        }
        self._implied = self._still_implied() if self.earlier.project(folder) else set()
        everything = [local for versions in self._local.values() for local in versions]
        self._uses = Counter(os.path.normpath(local.entry.file) for local in everything)
        self._layout = Layout()
        self._referred_to = {
            (target_of(reference, subject), reference.version)
            for subject, versions in self.live.items()
            for reply in versions.values()
            for reference in reply.references
        }
        self.manifest = self._merged()
        listed = {os.path.normpath(each.file) for s in self.manifest.subjects.values() for each in s.entries()}
        generated = {os.path.normpath(local.entry.file) for local in everything if local.is_generated}
        self.stale = sorted(generated - listed)
        if not force:
            require_none_lost(folder, self.earlier, self.manifest)
        if found is None or found.pulled:
            self.manifest.pulled = settings_digest(self.manifest)

    def selects(self, subject: str) -> bool:
        return self._remote.covers(subject) and self._remote.short(subject).startswith(self._prefix)

    def _local_versions(self, name: str, subject: Subject) -> list[LocalVersion]:
        live = self.live.get(name, {})
        return local_versions(self._remote, self._folder, name, subject, live, self._loader, self._idl)

    def _still_implied(self) -> set[str]:
        """The subjects of globs and imports that need no entry. The others become local versions like any."""
        folder = Folder(self._folder, self._remote)
        folder.in_order(set(self._remote.subjects()))
        implied = set(folder.implied)
        for subject in implied & self.live.keys():
            desired, live = folder.subjects[subject][-1], self.live[subject]
            if desired.is_last:
                versions = self._local_versions(subject, Subject(versions=[desired.entry.file]))
                if versions[0].number != max(live):
                    self._local[subject] = versions
                    implied.remove(subject)
        return implied

    def _adopted(self) -> Manifest:
        """With no manifest, a file that `apply` registered under its name goes on standing for that subject."""
        named = subjects_by_file_name(self._folder)
        known = {name: files for name, files in named.items() if self._remote.full(name) in self.live}
        return Manifest(subjects={name: Subject(versions=[files[0]]) for name, files in known.items()})

    def _merged(self) -> Manifest:
        remote, earlier = self._remote, self.earlier
        names = {remote.full(name): name for name in earlier.subjects}
        # Lower case first: of two names that differ by case, it is the one that keeps its plain path.
        for subject in sorted(self.live.keys() - names.keys(), key=lambda name: (name.lower(), name.swapcase())):
            names[subject] = remote.short(subject)
        for subject, versions in self._local.items():
            for local in versions:
                if subject in self.live or not local.is_generated:
                    self._layout.reserve(os.path.normpath(local.entry.file))
        manifest = replace(earlier, prefix=self._prefix, subjects={})
        manifest.contexts = dict(earlier.contexts)
        # A folder for some subjects has no say over settings that others share.
        if not self._prefix:
            config = self._config(remote.full(""), remote.config(remote.full("")), earlier.config or {})
            # A repository's manifest that says nothing of the whole registry's settings means to leave them alone.
            is_wanted = earlier.config is not None or (config and earlier.project(self._folder) is None)
            manifest.config = config if is_wanted else None
            contexts = {context_of(remote.short(subject)) for subject in self.live} - {DEFAULT_CONTEXT}
            for context in sorted(contexts):
                scope = qualify(context)
                manifest.contexts[context] = self._config(
                    scope, remote.config(scope), earlier.contexts.get(context, {})
                )
        configs = remote.configs(list(self.live))
        for subject, name in names.items():
            if subject in self.live:
                stated = earlier.subjects[name].config if name in earlier.subjects else {}
                config = self._config(subject, configs[subject], stated)
                if subject not in self._implied:
                    manifest.subjects[name] = Subject(config, list(self._versions(subject)))
                elif config:
                    manifest.subjects[name] = Subject(config)
            elif subject in self._implied or self._stays_unregistered(subject):
                manifest.subjects[name] = earlier.subjects[name]
        return manifest

    def _config(self, scope: str, stored: Config, stated: Config) -> Config:
        same = {key for key, value in config_with_secrets(stated, stored).items() if stored.get(key) == value}
        config = config_without_secrets(stored) | {key: stated[key] for key in same}
        severities = stated.get(SEVERITIES) if self._severities is None else self._severities.get(scope)
        return config | ({SEVERITIES: dict(severities)} if severities else {})

    @cached_property
    def _severities(self) -> Mapping[str, Severities] | None:
        return self._remote.severities()

    def _stays_unregistered(self, subject: str) -> bool:
        versions = self._local[subject]
        if any(not local.is_generated and (local.text is not None or not local.entry.pulled) for local in versions):
            if self.selects(subject):
                self.notes.append(f"{subject} is not in the registry. Its files have your work in them, so they stay.")
            return True
        for local in versions:
            if self.selects(subject):
                self._require_deleted(subject, local)
        return False

    def _require_deleted(self, subject: str, local: LocalVersion) -> None:
        """That a pulled version is missing does not show that anyone meant it to go."""
        if self._force or local.text is None:
            return
        if local.entry.version in self._remote.soft_deleted(subject):
            return
        raise BadFile(
            str(self._folder / local.entry.file),
            f"was pulled from {subject!r}, but the registry shows no such version, not even a soft-deleted one. "
            "It may be another registry, an older copy, or closed to you. To drop it, pull with --force",
        )

    def _versions(self, subject: str) -> Iterator[Entry | str]:
        live, latest = self.live[subject], max(self.live[subject])
        written: dict[int, list[LocalVersion]] = {}
        paths: dict[int, str] = {}
        for local in self._local.get(subject, ()):
            if local.text is not None and not local.is_generated and local.number is not None:
                written.setdefault(local.number, []).append(local)
                continue
            if local.is_generated and local.number is None:
                self._require_deleted(subject, local)
            elif local.text is not None and not local.is_generated and not self._force:
                raise BadFile(str(self._folder / local.entry.file), _UNAPPLIED)
            number = latest if local.is_last else local.number or local.entry.version
            is_shared = self._uses[os.path.normpath(local.entry.file)] > 1 and local.number != number
            # A registry has JSON, which cannot take the place of IDL.
            is_replaceable = not is_shared and not is_idl(Path(local.entry.file), local.entry.type)
            if number in live and local.is_last == (number == latest) and is_replaceable:
                paths[number] = local.entry.file
        for number in live:
            if number in written:
                yield from (self._kept(subject, number, local) for local in written[number])
            else:
                yield self._generated(subject, number, paths.get(number))

    def _kept(self, subject: str, number: int, local: LocalVersion) -> Entry | str:
        """The entry of a file that someone wrote or edited, changed no more than it has to be."""
        reply, entry = self.live[subject][number], local.entry
        is_referred_to = (subject, number) in self._referred_to and (self._pins or number != max(self.live[subject]))
        entry = replace(entry, pulled=None, version=number if entry.version or is_referred_to else None)
        if entry.references or self._pins:
            entry.references = relative(reply.references, subject)
        entry.metadata, entry.rule_set = self._contract(subject, number, local)
        if local.is_last and number != max(self.live[subject]):
            self.notes.append(
                f"{self._folder / entry.file} stays as version {number} of {subject}, which has later ones."
            )
        return local.listed if entry == local.entry else entry

    @cached_property
    def _pins(self) -> bool:
        """Whether references have to be spelled out, since imports alone would no longer lead to the same versions."""

        def is_by_hand(subject: str, number: int) -> bool:
            if subject in self._implied:
                return True
            last = self._local.get(subject, [None])[-1]
            if last is None or last.is_generated or last.entry.references:
                return False
            return last.number == number == max(self.live[subject])

        return not all(
            is_by_hand(target_of(reference, subject), reference.version)
            for subject, versions in self.live.items()
            for reference in versions[max(versions)].references
            if target_of(reference, subject) in self.live
        )

    def _contract(self, subject: str, number: int, local: LocalVersion | None) -> Contract:
        """As the manifest spells it, if it already says what the registry has."""
        stored = Contract.of(self.live[subject][number])
        if local is not None:
            stated = Contract.of(local.entry)
            if stated.describes(stored) and not (local.is_generated and stated == Contract()):
                return stated
        return stored.without_secrets()

    def _generated(self, subject: str, number: int, file: str | None) -> Entry:
        reply = self.live[subject][number]
        format = reply.schema_type or "AVRO"
        text = file_text(reply.schema or "", format)
        if file is None:
            version = None if number == max(self.live[subject]) else number
            file = self._layout.place(self._remote.short(subject), format, version=version)
            path = inside(self._folder, file)
            is_in_the_way = file not in self._uses and path.is_file() and read_file_text(path) != text
            if is_in_the_way and not self._force:
                raise BadFile(str(path), _UNAPPLIED)
        self.files[file] = text
        entry = Entry(file, number, digest(text), format, relative(reply.references, subject))
        entry.metadata, entry.rule_set = self._contract(subject, number, self._by_number.get((subject, number)))
        with suppress(SchemaryError):
            entry.type = None if format_of(Path(file), text) == format else format
        return entry

    @cached_property
    def _by_number(self) -> dict[tuple[str, int | None], LocalVersion]:
        return {(subject, local.number): local for subject, versions in self._local.items() for local in versions}
