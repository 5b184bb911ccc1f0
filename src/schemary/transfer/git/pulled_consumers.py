"""What a pull makes of a manifest's consumers. This reads the registry and the disk, and writes neither."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from schemary.client.consumers import UNSUPPORTED, get_consumer
from schemary.errors import SchemaryError
from schemary.formats.source import Source
from schemary.model.consumers import Reader, fingerprint
from schemary.model.contracts import Reference
from schemary.offline.detection import format_of, is_idl
from schemary.offline.files import BadFile, inside
from schemary.transfer.git.consumers import reader_file
from schemary.transfer.git.layout import read_file_text
from schemary.transfer.git.manifest import MANIFEST, Consumer, Manifest, Read
from schemary.transfer.git.remote import Remote
from schemary.transfer.schema_files import file_name, is_plain, schema_files

_DIFFERS = "is not as the registry has it; apply it, or pull with --force"


class PulledConsumers:
    """A manifest speaks only for the consumers that it names, since the others belong to other repositories."""

    def __init__(
        self, remote: Remote, folder: Path, manifest: Manifest, adopted: Sequence[str], *, force: bool
    ) -> None:
        self._remote, self._folder, self._manifest, self._force = remote, folder, manifest, force
        self.files: dict[str, str] = {}
        self.consumers = dict(manifest.consumers)
        self.count = 0
        names = {*manifest.consumers, *adopted}
        listed = remote.consumers() if names else []
        if listed is None:
            raise SchemaryError(UNSUPPORTED)
        for each in listed:
            if each.name in names and remote.covers(each.subject):
                if not is_plain(each.name):
                    raise SchemaryError(f"The consumer {each.name!r} has a name that no folder can have.")
                self._add(each.name, each.subject, get_consumer(remote.client, each.subject, each.name).newest)
                self.count += 1
        if unknown := names - self.consumers.keys():
            raise SchemaryError(f"No consumer {min(unknown)!r} is declared.")

    def _add(self, name: str, subject: str, reader: Reader) -> None:
        consumer = self.consumers.get(name) or Consumer(owner=reader.owner, group=reader.group, subjects={})
        spelt = {self._remote.full(short): short for short in consumer.subjects}
        short = spelt.get(subject, self._remote.short(subject))
        old = consumer.reads().get(short)
        is_there = old is not None and inside(self._folder, old.file).is_file()
        read = (
            old
            if old and is_there and self._is_same(old, subject, reader)
            else self._written(name, subject, reader, old)
        )
        read = replace(read, owner=reader.owner, group=reader.group)
        if read == old:
            return
        if old and is_there and not self._force:
            raise BadFile(str(self._folder / MANIFEST), f"consumer {name!r} of {short!r} {_DIFFERS}")
        self.consumers[name] = consumer.with_read(short, read)

    def _is_same(self, read: Read, subject: str, reader: Reader) -> bool:
        file = reader_file(self._folder, self._manifest, subject, read)
        own, theirs = file.source, reader.source()
        if not file.references:
            return fingerprint(own) == fingerprint(theirs)
        if len(file.references) != len(reader.references) or not all(map(_means, file.references, reader.references)):
            return False
        return fingerprint(Source(own.format, own.text, theirs.references)) == fingerprint(theirs)

    def _written(self, name: str, subject: str, reader: Reader, old: Read | None) -> Read:
        own = file_name(subject, reader.schema_type)
        texts, top = {own: reader.schema}, f"consumers/{name}"
        references = reader.references if len(reader.imports) <= len(reader.references) else ()
        if reader.imports and not references:
            # Each reader has its own copies of what it imports.
            texts, top = schema_files(reader.source(), own, {}).texts, f"{top}/{posixpath.splitext(own)[0]}"
        elif old and not is_idl(Path(old.file), old.type):
            top, own = posixpath.split(old.file)
            texts = {own: reader.schema}
        for file, text in texts.items():
            path = inside(self._folder, place := posixpath.join(top, file))
            if self.files.setdefault(place, text) != text:
                raise BadFile(str(path), f"would hold two schemas; give each its file in {MANIFEST}")
            if path.is_file() and read_file_text(path) != text and not self._force:
                raise BadFile(str(path), _DIFFERS)
        is_evident = format_of(Path(own), texts[own]) == reader.schema_type
        return Read(posixpath.join(top, own), type=None if is_evident else reader.schema_type, references=references)


def _means(stated: Reference, pinned: Reference) -> bool:
    """A negative version stands for whichever was the latest."""
    return pinned == (stated if stated.version > 0 else replace(stated, version=pinned.version))
