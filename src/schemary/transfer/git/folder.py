"""What a folder asks for: each version's text, what it refers to, and an order in which they can be registered."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from urllib.parse import unquote

from schemary.errors import SchemaryError
from schemary.formats.table import RECORD_FORMATS, schema_class
from schemary.model.names import checked_subject, in_context, split
from schemary.offline.files import BadFile, Tree, blaming, declared_names, format_of, require_text, schema_format
from schemary.transfer.git.layout import inside, read_file_text
from schemary.transfer.git.manifest import MANIFEST, Entry, Manifest, Subject, digest, read_manifest
from schemary.transfer.git.remote import Remote, target_of


@dataclass(eq=False)
class Wanted:
    """One version that the folder asks for."""

    subject: str
    entry: Entry
    path: Path
    text: str
    format: str
    earlier: "Wanted | None"
    is_last: bool
    as_pulled: bool
    links: list["Link"] = field(default_factory=list)


@dataclass
class Link:
    name: str
    subject: str
    version: int | None
    """None if it was worked out from an import, and so means the subject's last version."""
    target: Wanted | None
    """None if the folder does not hold it, so that the registry must."""


class Folder:
    def __init__(self, path: Path, remote: Remote) -> None:
        manifest = read_manifest(path)
        self.has_manifest = manifest is not None
        self.path, self.manifest = path, manifest or _from_file_names(path)
        self.subjects: dict[str, list[Wanted]] = {}
        for short, subject in self.manifest.subjects.items():
            name = checked_subject(remote.full(short))
            if name in self.subjects:
                raise BadFile(str(path / MANIFEST), f"has subject {name!r} under two names")
            self.subjects[name] = self._read(name, subject)
        self._known: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        self._by_path = {os.path.normpath(listed[-1].path): name for name, listed in self.subjects.items()}

    def unlisted(self) -> list[Path]:
        listed = {os.path.normpath(wanted.path) for versions in self.subjects.values() for wanted in versions}
        return _schema_files(self.path, but=listed)

    def in_order(self, registered: set[str]) -> list[Wanted]:
        """Each version after the one before it and after those it refers to. `registered` names live subjects."""
        order: TopologicalSorter[Wanted] = TopologicalSorter()
        numbered = {(each.subject, each.entry.version): each for listed in self.subjects.values() for each in listed}
        for versions in self.subjects.values():
            for wanted in versions:
                for reference in wanted.entry.references:
                    subject = target_of(reference, wanted.subject)
                    target = numbered.get((subject, reference.version))
                    wanted.links.append(Link(reference.name, subject, reference.version, target))
                if not wanted.as_pulled:
                    wanted.links += self._imports(wanted, registered)
                order.add(wanted, *filter(None, [wanted.earlier, *(link.target for link in wanted.links)]))
        try:
            return list(order.static_order())
        except CycleError as error:
            cycle = " -> ".join(str(wanted.path) for wanted in reversed(error.args[1]))
            raise SchemaryError(f"References form a cycle, which no registry can hold: {cycle}") from None

    def _read(self, name: str, subject: Subject) -> list[Wanted]:
        versions: list[Wanted] = []
        for entry in subject.entries():
            path = inside(self.path, entry.file)
            text = require_text(read_file_text(path), path)
            format = format_of(path, text, entry.type)
            earlier, is_last = versions[-1] if versions else None, len(versions) + 1 == len(subject.versions)
            versions.append(Wanted(name, entry, path, text, format, earlier, is_last, digest(text) == entry.pulled))
        return versions

    def _imports(self, wanted: Wanted, registered: set[str]) -> list[Link]:
        with blaming(str(wanted.path)):
            names = schema_class(wanted.format).imports(wanted.text)
        links, missing = [], []
        for name in names:
            if any(link.name == name for link in wanted.links):
                continue
            if subject := self._provider(name, wanted, registered):
                links.append(
                    Link(name, subject, None, self.subjects[subject][-1] if subject in self.subjects else None)
                )
            else:
                missing.append(name)
        # An Avro type may be defined inside another reference. The parser knows, and will say if it is not.
        if missing and not (wanted.format == "AVRO" and (links or wanted.links)):
            reason = f"refers to {missing[0]!r}, which no subject provides; list it, or give this file `references`"
            raise BadFile(str(wanted.path), reason)
        return links

    def _provider(self, name: str, wanted: Wanted, registered: set[str]) -> str | None:
        context = split(wanted.subject)[0]
        namesake = in_context(context, name)
        beside = self._by_path.get(os.path.normpath(wanted.path.parent / unquote(name)))
        candidates = (
            [namesake] if namesake in self.subjects else [],
            [beside] if beside else [],
            sorted(self._names().get((context, wanted.format, name), ())),
            [namesake] if namesake in registered else [],
        )
        for subjects in candidates:
            if len(others := [subject for subject in subjects if subject != wanted.subject]) > 1:
                reason = f"refers to {name!r}, which {others[0]!r} and {others[1]!r} both provide; give it `references`"
                raise BadFile(str(wanted.path), reason)
            if others:
                return others[0]
        return None

    def _names(self) -> dict[tuple[str, str, str], set[str]]:
        """The subjects that a name can mean: by declaration, by the end of a path, or because others call them so."""
        if not self._known:
            for subject, versions in self.subjects.items():
                last, context = versions[-1], split(subject)[0]
                parts = Path(last.entry.file).parts
                tails = ("/".join(parts[start:]) for start in range(len(parts)))
                for name in (*declared_names(last.format, last.text), *tails):
                    self._known[context, last.format, name].add(subject)
                for reference in last.entry.references:
                    self._known[context, last.format, reference.name].add(target_of(reference, subject))
        return self._known


def _schema_files(folder: Path, but: set[str]) -> list[Path]:
    paths = (path for path in Tree().files(folder, deep=True) if os.path.normpath(path) not in but)
    return [path for path in paths if schema_format(path, Tree()) in RECORD_FORMATS]


def _from_file_names(folder: Path) -> Manifest:
    """With no manifest, `orders-value.avsc` is subject `orders-value`, and Protobuf files keep their import names."""
    files = [path.relative_to(folder) for path in _schema_files(folder, but=set())]
    if not files:
        raise SchemaryError(f"{folder} has neither a {MANIFEST} nor any schema. `schemary pull` writes both.")
    subjects: dict[str, Subject] = {}
    for file in files:
        keeps_extension = file.suffix.lower() == ".proto" and not file.stem.endswith(("-key", "-value"))
        name = (file if keeps_extension else file.with_suffix("")).as_posix()
        if name in subjects:
            raise BadFile(str(folder / file), f"would be subject {name!r}, as another file is; write a {MANIFEST}")
        subjects[name] = Subject(versions=[file.as_posix()])
    return Manifest(subjects=subjects)
