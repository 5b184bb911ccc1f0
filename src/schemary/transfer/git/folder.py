"""What a folder asks for: each version's text, what it refers to, and an order in which they can be registered."""

import os
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from schemary.errors import SchemaryError
from schemary.formats.table import RECORD_FORMATS, schema_class
from schemary.model.names import checked_subject
from schemary.offline.detection import format_of, schema_format
from schemary.offline.files import BadFile, Tree, errors_in, require_text
from schemary.offline.resolver import Import, first_missing
from schemary.offline.subjects import subject_for
from schemary.transfer.git.imports import LatestFile, Providers
from schemary.transfer.git.layout import inside, read_file_text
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
    as_pulled: bool
    references: list["DesiredReference"] = field(default_factory=list)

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
        self.subjects: dict[str, list[DesiredVersion]] = {}
        for short, subject in self.manifest.subjects.items():
            name = checked_subject(remote.full(short))
            if name in self.subjects:
                raise BadFile(str(path / MANIFEST), f"has subject {name!r} under two names")
            self.subjects[name] = self._read(name, subject)

    def unlisted(self) -> list[Path]:
        listed = {os.path.normpath(desired.path) for versions in self.subjects.values() for desired in versions}
        return _schema_files(self.path, but=listed)

    def in_order(self, registered: set[str]) -> list[DesiredVersion]:
        """Each version after the one before it and after those it refers to. `registered` names live subjects."""
        order: TopologicalSorter[DesiredVersion] = TopologicalSorter()
        numbered = {(each.subject, each.entry.version): each for listed in self.subjects.values() for each in listed}
        providers = Providers(self.path, {name: listed[-1].file for name, listed in self.subjects.items()}, registered)
        for versions in self.subjects.values():
            for desired in versions:
                for reference in desired.entry.references:
                    subject = target_of(reference, desired.subject)
                    target = numbered.get((subject, reference.version))
                    desired.references.append(DesiredReference(reference.name, subject, reference.version, target))
                if not desired.as_pulled:
                    with errors_in(str(desired.path)):
                        self._add_imports(desired, providers)
                order.add(desired, *filter(None, [desired.earlier, *(each.target for each in desired.references)]))
        try:
            return list(order.static_order())
        except CycleError as error:
            cycle = " -> ".join(str(desired.path) for desired in reversed(error.args[1]))
            raise SchemaryError(f"References form a cycle, which no registry can hold: {cycle}") from None

    def _read(self, name: str, subject: Subject) -> list[DesiredVersion]:
        versions: list[DesiredVersion] = []
        for entry in subject.entries():
            path = inside(self.path, entry.file)
            text = require_text(read_file_text(path), path)
            format = format_of(path, text, entry.type)
            earlier = versions[-1] if versions else None
            is_last, as_pulled = len(versions) + 1 == len(subject.versions), digest(text) == entry.pulled
            versions.append(DesiredVersion(name, entry, path, text, format, earlier, is_last, as_pulled))
        return versions

    def _add_imports(self, desired: DesiredVersion, providers: Providers) -> None:
        imports = schema_class(desired.format).imports(desired.text)
        found = {reference.name: reference.subject for reference in desired.references}
        for name in imports:
            if name in found:
                continue
            if subject := providers.find(Import(desired.format, name, desired.path, desired.path), desired.subject):
                found[name] = subject
                target = self.subjects[subject][-1] if subject in self.subjects else None
                desired.references.append(DesiredReference(name, subject, None, target))
        if (missing := first_missing(desired.format, imports, found)) is not None:
            reason = f"refers to {missing!r}, which no subject provides; list it, or give this file `references`"
            raise BadFile(str(desired.path), reason)


def _schema_files(folder: Path, but: set[str]) -> list[Path]:
    paths = (path for path in Tree().files(folder, deep=True) if os.path.normpath(path) not in but)
    return [path for path in paths if schema_format(path, Tree()) in RECORD_FORMATS]


def subjects_by_file_name(folder: Path) -> dict[str, list[str]]:
    """The schema files in a folder, under the subject that each is where no manifest says."""
    found: dict[str, list[str]] = {}
    for path in _schema_files(folder, but=set()):
        file = path.relative_to(folder)
        found.setdefault(subject_for(file), []).append(file.as_posix())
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
