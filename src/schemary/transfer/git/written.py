"""Schemas as the folder has them, so that a finding's line is the file's and not that of the registry's printing."""

from collections.abc import Callable

from schemary.formats.source import Source
from schemary.transfer.git.folder import DesiredVersion
from schemary.transfer.git.history import References
from schemary.transfer.git.remote import target_of


class WrittenSources:
    def __init__(self, stored: Callable[[DesiredVersion], tuple[Source, References]]) -> None:
        """`stored` gives a file's schema with its references as the registry has them, and their versions."""
        self.files: dict[tuple[str, int], DesiredVersion] = {}
        """By subject and version. The planner adds each as it learns the number."""
        self.paths: dict[bytes, str] = {}
        """The file behind each source that was given out, by the source's key."""
        self._stored = stored
        self._sources: dict[DesiredVersion, Source] = {}

    def of(self, desired: DesiredVersion) -> Source:
        if desired not in self._sources:
            stored, references = self._stored(desired)
            sources = dict(stored.references)
            for reference in reversed(references):
                key = target_of(reference, desired.subject), reference.version
                if key in self.files:
                    sources[reference.name] = self.of(self.files[key])
            source = self._sources[desired] = desired.converted or Source(desired.format, desired.text, sources)
            self.paths[source.key] = str(desired.path)
        return self._sources[desired]
