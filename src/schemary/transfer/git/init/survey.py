"""Where a repository keeps its schemas: their roots, globs that match them, and what is someone else's."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path, PurePosixPath

from schemary.formats.errors import InvalidSchema
from schemary.formats.table import RECORD_FORMATS, schema_class
from schemary.offline import buf
from schemary.offline.detection import schema_format
from schemary.offline.files import BadFile, Tree
from schemary.offline.globs import Globs, escaped
from schemary.offline.project import Places, unignored_names

Name = PurePosixPath
"""A path from the repository's folder."""

_TOP = Name()
_VENDOR_FOLDERS = {"vendor", "vendored", "third_party", "third-party", "thirdparty", "node_modules"}
_TEST_FOLDERS = {"test", "tests", "testdata", "__tests__", "fixtures", "examples"}
_SCHEMA_FOLDERS = {"avro", "schema", "schemas", "jsonschema", "json-schema", "proto", "protos", "protobuf"}


class Survey:
    def __init__(self, folder: Path) -> None:
        self._folder, self._tree = folder, Tree()
        self._names = [Name(name) for name in unignored_names(folder) if not _is_hidden(name)]
        self._formats = {name: format for name in self._names if (format := self._format(name))}
        self._modules = {name.parent: self._modules_at(name.parent) for name in self._names if _is_bufs(name)}
        self.left_out: dict[Name, str] = {}
        """Folders and files whose schemas are no subjects, each with the reason."""
        self._own = self._own_schemas()
        self._import_roots = self._roots_of_imports()

    def places(self) -> Places:
        by_root: dict[Name, list[Name]] = defaultdict(list)
        for name in self._own:
            by_root[self._root_of(name)].append(name)
        vendored = {root for root in self._import_roots if not any(name.is_relative_to(root) for name in self._own)}
        vendored |= {
            folder
            for name, format in self._formats.items()
            if format != "PROTOBUF" and (folder := _folder_in(name, _VENDOR_FOLDERS))
        }
        roots = {*by_root, *self._import_roots} - vendored
        include = sorted({glob for root, names in by_root.items() for glob in _globs(root, names)})
        matched = Globs(include)
        hit = {part for name in self._formats if matched.match(str(name)) for part in (name, *name.parents)}
        exclude = [escaped(str(name)) for name in self.left_out if name in hit and name not in vendored]
        return Places(roots=_in_order(roots), include=include, exclude=exclude, dependencies=_in_order(vendored))

    def build_files(self, file_name: str) -> list[Name]:
        return [name for name in self._names if name.name == file_name]

    def _format(self, name: Name) -> str | None:
        path = self._folder / name
        format = schema_format(path, self._tree) if path.is_file() else None
        return format if format in RECORD_FORMATS else None

    def _modules_at(self, folder: Name) -> list[buf.Module]:
        """With paths from the repository's folder."""

        def relative(path: Path) -> Path:
            return Path(os.path.relpath(path, self._folder))

        return [
            buf.Module(relative(root), [*map(relative, includes)], [*map(relative, excludes)])
            for root, includes, excludes in buf.modules(self._tree, self._folder / folder)
        ]

    def _own_schemas(self) -> list[Name]:
        own = []
        for name in self._formats:
            if vendor := _folder_in(name, _VENDOR_FOLDERS):
                self.left_out[vendor] = "other people's schemas"
            elif excluded := self._excluded_by_buf(name):
                self.left_out[excluded] = f"{buf.CONFIG} leaves it out"
            else:
                own.append(name)
        tests = {name: folder for name in own if (folder := _folder_in(name, _TEST_FOLDERS))}
        # A folder that buf names as a module is meant, whatever it is called.
        tests = {
            name: folder for name, folder in tests.items() if not (self._module_of(name) or _TOP).is_relative_to(folder)
        }
        if len(tests) == len(own):
            return own
        self.left_out |= dict.fromkeys(tests.values(), "tests or examples")
        return [name for name in own if name not in tests]

    def _modules_above(self, name: Name) -> list[buf.Module]:
        if self._formats[name] != "PROTOBUF":
            return []
        return [module for folder in name.parents for module in self._modules.get(folder, ())]

    def _module_of(self, name: Name) -> Name | None:
        return next((Name(module.root) for module in self._modules_above(name) if _holds(module, name)), None)

    def _excluded_by_buf(self, name: Name) -> Name | None:
        """What to exclude for it: the file, or its folder if that would take no other schema along."""
        modules = self._modules_above(name)
        if not modules or self._module_of(name):
            return None
        folders = (Name(folder) for module in modules for folder in module.excludes if name.is_relative_to(folder))
        folder = next(folders, name.parent)
        others = (each for each in self._formats if each.is_relative_to(folder))
        return name if any(not self._modules_above(each) or self._module_of(each) for each in others) else folder

    def _roots_of_imports(self) -> set[Name]:
        """A Protobuf import is a file's path from a root, so the rest of that path is one."""
        on_disk: dict[str, list[Name]] = defaultdict(list)
        pending = [name for name in self._own if self._formats[name] == "PROTOBUF"]
        for path in self._tree.files(self._folder, deep=True) if pending else ():
            on_disk[path.name].append(Name(path.relative_to(self._folder)))
        seen, roots = set(pending), set()
        for importer in pending:
            for imported in self._imports(importer):
                depth = len(imported.parts)
                found = [each for each in on_disk[imported.name] if each.parts[-depth:] == imported.parts]
                found = [each for each in found if each != importer]
                if found:
                    # A build's ignored copy counts only if there is no other. Then the nearest wins.
                    best = max(
                        found, key=lambda each: (each in self._formats, _shared(each, importer), -len(each.parts))
                    )
                    roots.add(Name(*best.parts[:-depth]))
                    if best not in seen:
                        seen.add(best)
                        pending.append(best)
        return roots

    def _imports(self, name: Name) -> list[Name]:
        with suppress(BadFile, InvalidSchema):
            return [*map(Name, schema_class("PROTOBUF").imports(self._tree.text(self._folder / name)))]
        return []

    def _root_of(self, name: Name) -> Name:
        if module := self._module_of(name):
            return module
        imported_from = (folder for folder in name.parents if folder in self._import_roots)
        root = next(imported_from, None) if self._formats[name] == "PROTOBUF" else None
        return root or _folder_in(name, _SCHEMA_FOLDERS) or _TOP


def _globs(root: Name, names: list[Name]) -> set[str]:
    """At the top, one for each folder, so that no command has to look through the whole repository."""
    groups: dict[tuple[Name, str], list[Name]] = defaultdict(list)
    for name in names:
        folder = Name(name.parts[0]) if root == _TOP and len(name.parts) > 1 else root
        groups[folder, name.suffix.lower()].append(name)
    globs = set()
    for (folder, extension), group in groups.items():
        ending = f".schema{extension}" if all(each.stem.endswith(".schema") for each in group) else extension
        globs.add(f"*{ending}" if folder == _TOP else f"{escaped(str(folder))}/**/*{ending}")
    return globs


def _holds(module: buf.Module, name: Name) -> bool:
    is_included = any(map(name.is_relative_to, module.includes or [module.root]))
    return is_included and not any(map(name.is_relative_to, module.excludes))


def _folder_in(name: Name, kinds: set[str]) -> Name | None:
    """The highest folder above a file that has one of these names."""
    return next((folder for folder in reversed(name.parents) if folder.name.lower() in kinds), None)


def _in_order(folders: set[Name]) -> list[str]:
    """The top comes last, since it is the slowest to search."""
    return sorted(map(str, folders), key=lambda folder: (folder == ".", folder))


def _shared(one: Name, other: Name) -> int:
    return len(set(one.parents).intersection(other.parents))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or "/." in name


def _is_bufs(name: Name) -> bool:
    return name.name in (buf.CONFIG, buf.WORKSPACE)
