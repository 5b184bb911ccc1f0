"""The manifest that `init` writes. Each file is read as `check` will read it, before the manifest is saved."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from schemary.errors import SchemaryError
from schemary.formats.text import yamltext
from schemary.model.names import checked_subject
from schemary.offline import checking
from schemary.offline.detection import is_idl
from schemary.offline.files import MAX_FILE_BYTES, BadFile, Tree, inside
from schemary.offline.globs import escaped
from schemary.offline.loader import Loader
from schemary.offline.project import MANIFEST, Project
from schemary.offline.resolver import MissingImport
from schemary.offline.subjects import is_named_for_topic
from schemary.transfer.git.idl import idl_files
from schemary.transfer.git.included import included_schemas, subjects_of
from schemary.transfer.git.init import maven
from schemary.transfer.git.init.survey import Survey

_COMMENTS = {
    "roots": "Imports start at these folders, and so do the names of subjects.",
    "include": "Each schema that matches is a subject, named after its path.",
    "exclude": "These are read only if something imports them.",
    "dependencies": "Other people's schemas. Those that are imported get registered.",
}


class Draft:
    def __init__(self, folder: Path, subjects: Mapping[str, str]) -> None:
        """`subjects` gives some files, by their paths from the folder, the names of their subjects."""
        survey = Survey(folder)
        self._folder, self._places = folder, survey.places()
        if not self._places.include:
            raise SchemaryError(f"{folder} has no Avro, Protobuf or JSON schema that Git does not ignore.")
        self.left_out = {escaped(str(name)): reason for name, reason in survey.left_out.items()}
        """By glob, with the reason."""
        self.missing: list[BadFile] = []
        """Imports that are not here yet. Their files stay in, since the fault is not theirs."""
        self._project = Project(folder, self._places)
        self._idl = idl_files(folder, self._project)
        self._files = dict(self._usable())
        """Each with the subjects that the globs make of it."""
        if not self._files:
            file, reason = next(reversed(self.left_out.items()))
            raise SchemaryError(f"{folder} has no schema that can be registered. {file}: {reason}")
        self.listed = self._named(survey, subjects)
        self._tell_namesakes_apart()

    @property
    def subjects(self) -> set[str]:
        """Those of dependencies aside."""
        files = set(self.listed.values())
        unlisted = (names for file, names in self._files.items() if file not in files or is_idl(Path(file)))
        return {*self.listed, *(name for names in unlisted for name in names)}

    @property
    def files(self) -> int:
        return len({*self._files, *self.listed.values()})

    def text(self) -> str:
        lines = []
        for key, comment in _COMMENTS.items():
            if values := getattr(self._places, key):
                lines += [f"# {comment}", f"{key}:"]
            for value in values:
                reason = " ".join(self.left_out.get(value, "").split()) if key == "exclude" else ""
                lines.append(f"- {_scalar(value)}{'  # ' if reason else ''}{''.join(filter(str.isprintable, reason))}")
        lines += ["# A topic's subject, and the file that has its schema.", "subjects:"]
        lines += [f"  {_scalar(name)}: {_scalar(file)}" for name, file in sorted(self.listed.items())]
        if not self.listed:
            lines.append(f"#  orders-value: {_scalar(next(iter(self._files)))}")
        return "\n".join(lines) + "\n"

    def _usable(self) -> Iterator[tuple[str, list[str]]]:
        loader = Loader(tree=_WithManifest(self._folder / MANIFEST, msgspec.json.encode(self._places)))
        for file in included_schemas(self._project):
            try:
                path = inside(self._folder, file)
                names = subjects_of(self._project, file, self._idl)
                for name in names:
                    checked_subject(name)
                    if is_idl(path):
                        self._idl.schema(path, None, name)
                checking.read(loader, path)
            except MissingImport as error:
                if path.suffix.lower() != ".proto":
                    self._exclude(file, error)
                    continue
                self.missing.append(error)
            except SchemaryError as error:
                self._exclude(file, error)
                continue
            yield file, names

    def _exclude(self, file: str, why: SchemaryError | str) -> None:
        is_its_own = isinstance(why, BadFile) and os.path.abspath(why.file) == os.path.abspath(self._folder / file)
        self.left_out[escaped(file)] = why.reason if isinstance(why, BadFile) and is_its_own else str(why)
        self._places.exclude.append(escaped(file))

    def _named(self, survey: Survey, given: Mapping[str, str]) -> dict[str, str]:
        """By their files' names, then by Maven's configuration, then by the user."""
        listed = {names[0]: file for file, names in self._files.items() if is_named_for_topic(Path(file))}
        for pom in survey.build_files("pom.xml"):
            files = {name: self._project.name(path) for name, path in maven.subjects_in(self._folder / pom).items()}
            listed |= {name: file for name, file in files.items() if file in self._files}
        for name, file in given.items():
            path = inside(self._folder, file)
            if not path.is_file():
                raise BadFile(str(path), "there is no such file")
            if is_idl(path):
                self._idl.schema(path, None, name)
            listed[checked_subject(name)] = self._project.name(path)
        return listed

    def _tell_namesakes_apart(self) -> None:
        """Files that would be one subject are listed by their whole paths."""
        claims: dict[str, list[str]] = defaultdict(list)
        taken = set(self.listed.values())
        for file, names in self._files.items():
            for name in names if file not in taken or is_idl(Path(file)) else ():
                if self.listed.get(name) != file:
                    claims[name].append(file)
        for name, files in claims.items():
            rivals = files if name in self.listed or len(files) > 1 else []
            for file in rivals:
                if not is_idl(Path(file)):
                    self.listed[file] = file
                elif file in self._files and (name in self.listed or file != files[0]):
                    self._exclude(file, f"{self.listed.get(name, files[0])} is subject {name} already")
                    del self._files[file]


class _WithManifest(Tree):
    """The disk, as it will be."""

    def __init__(self, path: Path, data: bytes) -> None:
        self._path, self._data = os.path.abspath(path), data

    def has(self, path: Path) -> bool:
        return os.path.abspath(path) == self._path or super().has(path)

    def read(self, path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
        return self._data if os.path.abspath(path) == self._path else super().read(path, limit)


def _scalar(text: str) -> str:
    """On one line, and quoted where YAML needs that."""
    plain = yamltext.dumps([text], flow=True).strip()[1:-1]
    return plain if text.isprintable() else msgspec.json.encode(text).decode()
