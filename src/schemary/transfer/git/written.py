"""Schemas as the folder has them, so that a finding's line is the file's and not that of the registry's printing."""

from collections.abc import Mapping, Sequence

from schemary.formats.source import Source
from schemary.model.contracts import Reference
from schemary.transfer.git.folder import DesiredVersion
from schemary.transfer.git.history import History
from schemary.transfer.git.remote import target_of


class WrittenSources:
    def __init__(self, histories: Mapping[str, History]) -> None:
        self.files: dict[tuple[str, int], DesiredVersion] = {}
        """By subject and version. The planner adds each as it learns the number."""
        self.paths: dict[bytes, str] = {}
        """The file behind each source that was given out, by the source's key."""
        self._histories = histories
        self._sources: dict[tuple[str, int], Source] = {}

    def of(self, desired: DesiredVersion, stored: Source, references: Sequence[Reference]) -> Source:
        """`stored` is the same schema, with its references as the registry has them."""
        sources = dict(stored.references)
        for reference in reversed(references):
            key = target_of(reference, desired.subject), reference.version
            if key in self.files:
                sources[reference.name] = self._referenced(key, stored.references[reference.name])
        source = Source(desired.format, desired.text, sources)
        self.paths[source.key] = str(desired.path)
        return source

    def _referenced(self, key: tuple[str, int], stored: Source) -> Source:
        if key not in self._sources:
            subject, number = key
            self._sources[key] = self.of(self.files[key], stored, self._histories[subject].versions[number].references)
        return self._sources[key]
