"""What a folder holds before a pull: who wrote each file, and which of the registry's versions it is."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from schemary.client.registry import Fetched
from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source
from schemary.offline.detection import is_idl
from schemary.offline.files import BadFile, inside
from schemary.offline.loader import Loader
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.idl import IdlFiles
from schemary.transfer.git.layout import file_text, read_file_text
from schemary.transfer.git.loadable import loadable_text
from schemary.transfer.git.manifest import Entry, Subject, digest
from schemary.transfer.git.remote import Remote, Versions


@dataclass
class LocalVersion:
    listed: Entry | str
    """As the manifest has it."""
    entry: Entry
    text: str | None
    """None if the file is missing."""
    is_last: bool
    number: int | None = None
    """The live version that it is."""
    is_generated: bool = False
    """Whether it is just as a pull wrote it, so that nobody's work is in it."""


def local_versions(
    remote: Remote, folder: Path, name: str, subject: Subject, live: Versions, loader: Loader, idl: IdlFiles
) -> list[LocalVersion]:
    texts = Texts(remote, live)
    versions: list[LocalVersion] = []
    taken: set[int | None] = set()
    for listed, entry in zip(subject.versions, subject.entries(), strict=True):
        path = inside(folder, entry.file)
        text = read_file_text(path) if path.is_file() else None
        if text is not None and is_idl(path, entry.type):
            text = idl.schema(path, entry.name, name).text
        local = LocalVersion(listed, entry, text, is_last=len(versions) + 1 == len(subject.versions))
        versions.append(local)
        if text is None:
            continue
        # An edited file that prints as the registry does is what a pull would write, or wrote before it was cut off.
        local.is_generated = entry.pulled is not None and (digest(text) == entry.pulled or text in texts.exact)
        same = texts.numbers(text) or texts.as_registered(loader, path)
        free = [number for number in same if number not in taken] or same
        free = [number for number in free if Contract.of(entry).describes(Contract.of(live[number]))] or free
        if free:
            is_pulled_one = entry.version in free and not local.is_last
            local.number = entry.version if is_pulled_one else free[-1 if local.is_last else 0]
            taken.add(local.number)
    return versions


class Texts:
    def __init__(self, remote: Remote, live: Versions) -> None:
        self._client, self._live = remote.client, live
        self._fetched: Fetched = {}
        self.exact: dict[str, list[int]] = defaultdict(list)
        for number, reply in live.items():
            self.exact[file_text(reply.schema or "", reply.schema_type or "AVRO")].append(number)

    def numbers(self, text: str) -> list[int]:
        """The versions that have this text, however the registry prints it. Oldest first."""
        return self.exact.get(text) or list(self._alike(text))

    def as_registered(self, loader: Loader, path: Path) -> list[int]:
        """For a file that `apply` registers in another form than it is written in."""
        with suppress(BadFile, InvalidSchema):
            return self.numbers(loadable_text(loader.load(path)))
        return []

    def _alike(self, text: str) -> Iterator[int]:
        for number, reply in self._live.items():
            stored = self._client.source(reply, fetched=self._fetched)
            with suppress(InvalidSchema):
                own, theirs = Source(stored.format, text, stored.references).parse(), stored.parse()
                if own.text == theirs.text or own.normalized() == theirs.normalized():
                    yield number
