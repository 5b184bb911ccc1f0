"""For `lint`: which files are a team's own current schemas, and which rules apply to each."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from schemary.formats.lint.linter import rules_in_force
from schemary.formats.severities import SEVERITIES, Severities, Severity
from schemary.formats.table import RECORD_FORMATS
from schemary.model.contracts import has_owner
from schemary.offline import buf
from schemary.offline.detection import schema_format
from schemary.offline.files import STDIN, BadFile, Tree
from schemary.offline.project import MANIFEST, unignored_names
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.listings import Listing, ManifestIndex, Manifests

_VENDOR_FOLDERS = frozenset({"vendor", "third_party", "third-party", "node_modules"})
_DISK = Tree()


class Settings(NamedTuple):
    rules: Severities
    owned: bool


class Scope:
    def __init__(self, paths: Sequence[Path], severities: Severities) -> None:
        """`severities` come before those of the manifests."""
        self._paths, self._severities = paths, severities
        self._manifests: dict[Path, Manifests] = {}
        self._folders = [Path(os.path.realpath(path)) for path in paths if path.is_dir()]
        self._named = {os.path.realpath(path) for path in paths if not path.is_dir()}
        self._listed: dict[Path, tuple[ManifestIndex | None, list[Listing]]] = {}
        self._modules: dict[Path, list[buf.Module]] = {}

    def files(self) -> list[Path]:
        """The files named, and the schemas in the folders named."""
        found: dict[str, Path] = {}
        for given in self._paths:
            if not (given.exists() or given == STDIN):
                raise BadFile(str(given), "there is no such file or folder")
            for path in self._schemas_in(given) if given.is_dir() else [given]:
                found.setdefault(os.path.realpath(path), path)
        return list(found.values())

    def covers(self, path: Path) -> bool:
        """Dependencies and a subject's older versions are not the team's to edit, unless they are asked for by name."""
        real = Path(os.path.realpath(path))
        if str(real) in self._named:
            return True
        manifest, listings = self._listings(path)
        if manifest and manifest.project and manifest.project.leaves_out(manifest.project.name(path)):
            return False
        if listings:
            return any(listing.is_last for listing in listings)
        if path.suffix.lower() == ".proto" and self._is_left_out_by_buf(real):
            return False
        ways = [real.relative_to(folder).parts for folder in self._folders if real.is_relative_to(folder)]
        return not ways or any(_VENDOR_FOLDERS.isdisjoint(way) for way in ways)

    def type_of(self, path: Path) -> str | None:
        return next((listing.entry.type for listing in self._listings(path)[1]), None)

    def settings(self, path: Path, format: str) -> Settings:
        """Of several subjects that share a file, the strictest decides."""
        rules: dict[str, Severity] = {}
        owned = True
        for severities, has_one in self._by_subject(path):
            owned &= has_one
            for kind, severity in rules_in_force({**severities, **self._severities}, format, default="error").items():
                rules[kind] = min(severity, rules.get(kind, "off"), key=SEVERITIES.index)
        return Settings(rules, owned)

    def _by_subject(self, path: Path) -> Iterator[tuple[Severities, bool]]:
        """The severities, and whether the metadata names an owner."""
        manifest, listings = self._listings(path)
        if manifest is None:
            yield {}, False
        elif not listings:
            yield manifest.in_force("").severities, False
        else:
            for listing in listings:
                in_force = manifest.in_force(listing.subject)
                # A version that states no metadata keeps that of the one before.
                stating = [entry for entry in listing.entries[: listing.position + 1] if entry.metadata is not None]
                contract = Contract.of(stating[-1] if stating else listing.entry).once_registered(in_force.config)
                yield in_force.severities, has_owner(contract.metadata)

    def _listings(self, path: Path) -> tuple[ManifestIndex | None, list[Listing]]:
        if path not in self._listed:
            manifest = self._manifests_for(Path(os.path.realpath(path)).parent).of(path)
            self._listed[path] = manifest, manifest.listings(path) if manifest else []
        return self._listed[path]

    def _manifests_for(self, folder: Path) -> Manifests:
        """As for `check`, a manifest above a file's repository says nothing about it."""
        if folder not in self._manifests:
            is_top = folder == folder.parent or os.path.lexists(folder / ".git")
            self._manifests[folder] = Manifests(folder) if is_top else self._manifests_for(folder.parent)
        return self._manifests[folder]

    def _schemas_in(self, folder: Path) -> Iterator[Path]:
        for path in (folder / name for name in unignored_names(folder)):
            is_file = path.name != MANIFEST and path.is_file()
            if is_file and (schema_format(path, _DISK) in RECORD_FORMATS or self.type_of(path) in RECORD_FORMATS):
                yield path

    def _is_left_out_by_buf(self, path: Path) -> bool:
        """`path` is a real one. The nearest module that holds it decides."""
        for folder in path.parents:
            if folder not in self._modules:
                self._modules[folder] = buf.modules(_DISK, folder)
            for module in self._modules[folder]:
                if path.is_relative_to(module.root):
                    is_included = any(map(path.is_relative_to, module.includes or [module.root]))
                    return not is_included or any(map(path.is_relative_to, module.excludes))
        return False
