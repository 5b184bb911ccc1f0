"""For `lint`: which files are a team's own current schemas, and which rules apply to each."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from schemary.formats.lint.linter import rules_in_force
from schemary.formats.severities import SEVERITIES, Severities, Severity
from schemary.formats.table import RECORD_FORMATS
from schemary.model.contracts import has_owner
from schemary.offline.committed import GitError, Repository
from schemary.offline.detection import schema_format
from schemary.offline.files import STDIN, BadFile, Tree
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.listings import Listing, ManifestIndex, Manifests
from schemary.transfer.git.manifest import MANIFEST

_VENDOR_FOLDERS = frozenset({"vendor", "third_party", "third-party", "node_modules"})
_DISK = Tree()


class Settings(NamedTuple):
    rules: Severities
    owned: bool


class Scope:
    def __init__(self, paths: Sequence[Path], severities: Severities) -> None:
        """`severities` come before those of the manifests."""
        self._paths, self._severities = paths, severities
        self._manifests = Manifests(Path(os.path.abspath(os.sep)))
        self._folders = [Path(os.path.realpath(path)) for path in paths if path.is_dir()]
        self._named = {os.path.realpath(path) for path in paths if not path.is_dir()}

    def files(self) -> list[Path]:
        """The files named, and the schemas in the folders named."""
        found: dict[str, Path] = {}
        for given in self._paths:
            if not (given.exists() or given == STDIN):
                raise BadFile(str(given), "there is no such file or folder")
            for path in filter(self._is_schema, _unignored(given)) if given.is_dir() else [given]:
                found.setdefault(os.path.realpath(path), path)
        return list(found.values())

    def covers(self, path: Path) -> bool:
        """Dependencies and a subject's older versions are not the team's to edit, unless they are asked for by name."""
        real = os.path.realpath(path)
        if real in self._named:
            return True
        listings = self._listings(path)[1]
        if listings and not any(listing.is_last for listing in listings):
            return False
        ways = [Path(real).relative_to(folder).parts for folder in self._folders if Path(real).is_relative_to(folder)]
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
        manifest = self._manifests.of(path)
        return manifest, manifest.listings(path) if manifest else []

    def _is_schema(self, path: Path) -> bool:
        if path.name == MANIFEST:
            return False
        return schema_format(path, _DISK) in RECORD_FORMATS or self.type_of(path) in RECORD_FORMATS


def _unignored(folder: Path) -> list[Path]:
    """Outside a repository, or in a folder that is ignored whole, all its files."""
    with suppress(GitError):
        if paths := Repository(folder).unignored(folder):
            return paths
    return list(_DISK.files(folder, deep=True))
