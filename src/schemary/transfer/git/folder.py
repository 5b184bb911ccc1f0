"""What a folder asks for: each version's text, what it refers to, and an order in which they can be registered."""

import os
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from pathlib import Path

from schemary.errors import SchemaryError
from schemary.formats.source import Source
from schemary.formats.table import RECORD_FORMATS, schema_class
from schemary.model.names import checked_subject, context_of
from schemary.offline import buf
from schemary.offline.detection import format_of, is_idl, schema_format
from schemary.offline.files import BadFile, Tree, errors_in, inside, require_text
from schemary.offline.project import Project
from schemary.offline.resolver import Import, Resolver, advice_on_missing, first_missing
from schemary.offline.subjects import subject_for
from schemary.offline.yaml_schemas import schema_text
from schemary.transfer.git.idl import IdlFiles, idl_files
from schemary.transfer.git.imports import LatestFile, Providers
from schemary.transfer.git.included import included_schemas, subjects_of
from schemary.transfer.git.layout import read_file_text
from schemary.transfer.git.manifest import MANIFEST, Entry, Manifest, Subject, digest, read_manifest
from schemary.transfer.git.remote import Remote, target_of


@dataclass(eq=False)
class DesiredVersion:
    """One version that the folder asks for."""

    subject: str
    entry: Entry
    path: Path
    text: str
    format: str
    earlier: "DesiredVersion | None"
    is_last: bool
    """Whether it has to be the subject's latest. Any version will do for a dependency, which others pin too."""
    as_pulled: bool
    states_contract: bool
    """Whether having no metadata or rules means that there are to be none. Only a manifest's entry says that."""
    references: list["DesiredReference"] = field(default_factory=list)
    converted: Source | None = None
    """For Avro IDL: the schema whose text `text` is, which knows its places in the file."""

    @property
    def file(self) -> LatestFile:
        return LatestFile(self.path, self.format, self.text, self.entry.references)


@dataclass
class DesiredReference:
    name: str
    subject: str
    version: int | None
    """None if it was worked out from an import, and so means the subject's last version."""
    target: DesiredVersion | None
    """None if the folder does not hold it, so that the registry must."""


class Folder:
    def __init__(self, path: Path, remote: Remote) -> None:
        manifest = read_manifest(path)
        self.has_manifest = manifest is not None
        self.path, self.manifest = path, manifest or _from_file_names(path)
        self.project = self.manifest.project(path)
        self._idl = idl_files(path, self.project)
        self.subjects: dict[str, list[DesiredVersion]] = {}
        self.implied: set[str] = set()
        """The subjects whose files a glob or an import brought, and not an entry."""
        self._remote, self._resolver = remote, Resolver(Tree())
        self._entry_points: dict[DesiredVersion, Path] = {}
        """For an imported file, the one that led to it, whose roots it shares even from buf's cache."""
        self._subject_at: dict[str, str | None] = {}
        """By absolute path. None for a file that is only an earlier version."""
        for short, subject in self.manifest.subjects.items():
            name = checked_subject(remote.full(short))
            if name in self.subjects:
                raise BadFile(str(path / MANIFEST), f"has subject {name!r} under two names")
            if subject.versions:
                self._add(name, self._read(name, subject))
        if self.project:
            self._add_included(self.project)

    def unlisted(self) -> list[Path]:
        """With globs, what they leave out is meant to be."""
        if self.project or self.manifest.only_consumes:
            return []
        listed = {os.path.normpath(desired.path) for versions in self.subjects.values() for desired in versions}
        reads = (read for consumer in self.manifest.consumers.values() for read in consumer.reads().values())
        return _schema_files(self.path, but=listed | {os.path.normpath(self.path / read.file) for read in reads})

    def in_order(self, registered: set[str]) -> list[DesiredVersion]:
        """Each version after the one before it and after those it refers to. `registered` names live subjects."""
        order: TopologicalSorter[DesiredVersion] = TopologicalSorter()
        numbered = {(each.subject, each.entry.version): each for listed in self.subjects.values() for each in listed}
        providers = Providers(self.path, {name: listed[-1].file for name, listed in self.subjects.items()}, registered)
        pending = list(self.subjects.values())
        for versions in pending:
            for desired in versions:
                for reference in desired.entry.references:
                    subject = target_of(reference, desired.subject)
                    target = numbered.get((subject, reference.version))
                    desired.references.append(DesiredReference(reference.name, subject, reference.version, target))
                if not desired.as_pulled:
                    with errors_in(str(desired.path)):
                        pending += self._add_imports(desired, providers)
                order.add(desired, *filter(None, [desired.earlier, *(each.target for each in desired.references)]))
        for short in self.manifest.subjects:
            if self._remote.full(short) not in self.subjects:
                raise BadFile(str(self.path / MANIFEST), f"subject {short!r} has no versions, and no file of its name")
        try:
            return list(order.static_order())
        except CycleError as error:
            cycle = " -> ".join(str(desired.path) for desired in reversed(error.args[1]))
            raise SchemaryError(f"References form a cycle, which no registry can hold: {cycle}") from None

    def _read(self, name: str, subject: Subject) -> list[DesiredVersion]:
        versions: list[DesiredVersion] = []
        for entry in subject.entries():
            path = inside(self.path, entry.file)
            desired = self._desired(name, entry, path)
            desired.earlier = versions[-1] if versions else None
            desired.is_last, desired.states_contract = len(versions) + 1 == len(subject.versions), self.has_manifest
            versions.append(desired)
        return versions

    def _desired(self, subject: str, entry: Entry, path: Path) -> DesiredVersion:
        """As a subject's only version."""
        converted = self._idl.schema(path, entry.name, subject) if is_idl(path, entry.type) else None
        text = converted.text if converted else require_text(read_file_text(path), path)
        format = converted.format if converted else format_of(path, text, entry.type)
        as_pulled = entry.pulled is not None and digest(text) == entry.pulled
        text = schema_text(path, text, format)
        return DesiredVersion(subject, entry, path, text, format, None, True, as_pulled, False, converted=converted)

    def _add(self, name: str, versions: list[DesiredVersion]) -> None:
        self.subjects[name] = versions
        for desired in versions:
            self._subject_at.setdefault(os.path.abspath(desired.path), None)
        self._subject_at[os.path.abspath(versions[-1].path)] = name

    def _add_included(self, project: Project) -> None:
        found = list(included_schemas(project))
        if project.places.include and not found:
            raise BadFile(str(self.path / MANIFEST), "has globs under `include` that match no schema")
        for file in found:
            path = inside(self.path, file)
            # An entry stands for only one of an IDL file's types.
            if os.path.abspath(path) in self._subject_at and not is_idl(path):
                continue
            for short in subjects_of(project, file, self._idl):
                name = checked_subject(self._remote.full(short))
                if all(desired.path != path for desired in self.subjects.get(name, ())):
                    self._imply(self._desired(name, Entry(file), path))

    def _imply(self, desired: DesiredVersion) -> None:
        name = desired.subject
        if name in self.subjects:
            other = self.subjects[name][-1].path
            raise BadFile(str(desired.path), f"would be subject {name!r}, as {other} is; list it under another name")
        self._add(name, [desired])
        self.implied.add(name)

    def _provider(self, imported: Import, referrer: str, providers: Providers) -> str | None:
        """In a project, the file that `check` finds. It becomes a subject if it is none yet."""
        if self.project is None or context_of(referrer) != context_of(self._remote.full("")):
            return providers.find(imported, referrer)
        path = self._resolver.find(imported)
        if path is None or path == imported.importer:
            return providers.find(imported, referrer)
        if os.path.abspath(path) in self._subject_at:
            subject = self._subject_at[os.path.abspath(path)]
            if subject and context_of(subject) == context_of(referrer):
                return subject
            return providers.find(imported, referrer)
        file = self.project.name(path)
        is_cached = Path(os.path.abspath(path)).is_relative_to(buf.cache())
        short = imported.name if imported.format == "PROTOBUF" else self.project.subject_of(file)
        name = checked_subject(self._remote.full(short))
        desired = self._desired(name, Entry(file, type=imported.format), path if is_cached else inside(self.path, file))
        desired.is_last = not (is_cached or self.project.is_dependency(file))
        self._imply(desired)
        self._entry_points[desired] = imported.entry_point
        return name

    def _add_imports(self, desired: DesiredVersion, providers: Providers) -> list[list[DesiredVersion]]:
        """Returns the subjects that they bring into the folder."""
        known, entry_point = len(self.subjects), self._entry_points.get(desired, desired.path)
        imports = schema_class(desired.format).imports(desired.text)
        found = {reference.name: reference.subject for reference in desired.references}
        for name in imports:
            if name in found:
                continue
            imported = Import(desired.format, name, desired.path, entry_point)
            if subject := self._provider(imported, desired.subject, providers):
                found[name] = subject
                target = self.subjects[subject][-1] if subject in self.subjects else None
                desired.references.append(DesiredReference(name, subject, None, target))
        if (missing := first_missing(desired.format, imports, found)) is not None:
            reason = f"refers to {missing!r}, which no subject provides; list it, or give this file `references`"
            if self.project:
                reason = f"refers to {missing!r}, which is not under `roots` or `dependencies`, nor in the registry"
            raise BadFile(str(desired.path), reason + advice_on_missing(desired.format, missing))
        return list(islice(reversed(self.subjects.values()), len(self.subjects) - known))


def _schema_files(folder: Path, but: set[str]) -> list[Path]:
    paths = (path for path in Tree().files(folder, deep=True) if os.path.normpath(path) not in but)
    return [path for path in paths if schema_format(path, Tree()) in RECORD_FORMATS]


def subjects_by_file_name(folder: Path) -> dict[str, list[str]]:
    """The schema files in a folder, under the subject that each is where no manifest says."""
    found: dict[str, list[str]] = {}
    idl = IdlFiles(folder)
    for path in _schema_files(folder, but=set()):
        file = path.relative_to(folder)
        for subject in idl.subjects(path) if is_idl(path) else [subject_for(file)]:
            found.setdefault(subject, []).append(file.as_posix())
    return found


def _from_file_names(folder: Path) -> Manifest:
    """What a folder with no manifest asks for."""
    found = subjects_by_file_name(folder)
    if not found:
        raise SchemaryError(f"{folder} has neither a {MANIFEST} nor any schema. `schemary pull` writes both.")
    for name, files in found.items():
        if len(files) > 1:
            raise BadFile(str(folder / files[1]), f"would be subject {name!r}, as another file is; write a {MANIFEST}")
    return Manifest(subjects={name: Subject(versions=[files[0]]) for name, files in found.items()})
