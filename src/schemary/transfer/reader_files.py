"""A consumer's schema file as it is sent to a registry: with copies of the files that it imports."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from schemary.api.consumers import ReaderRequest
from schemary.formats.findings import Finding
from schemary.formats.reporting import name_files
from schemary.formats.source import ConvertedSource, Source
from schemary.model.consumers import imports_of
from schemary.model.contracts import Reference
from schemary.offline.detection import format_of, is_idl
from schemary.offline.files import BadFile, errors_in, require_text
from schemary.offline.loader import Loader
from schemary.offline.yaml_schemas import schema_text


class ReaderFile(NamedTuple):
    path: Path
    source: Source
    references: tuple[Reference, ...] = ()
    """If there are any, they stand for its imports, which `source` then lacks."""
    labels: Mapping[bytes, str] = {}

    def request(self, *, group: str | None, owner: str | None = None) -> ReaderRequest:
        with errors_in(str(self.path)):
            imports = imports_of(self.source)
        return ReaderRequest(self.source.text, self.source.format, self.references, imports, group, owner)

    def place(self, findings: Sequence[Finding]) -> None:
        """Move them to the files, and the lines, that the user has."""
        name_files(findings, self.source, str(self.path), self.labels)


def read_reader(
    loader: Loader, path: Path, subject: str, *, type: str | None, name: str | None, references: Sequence[Reference]
) -> ReaderFile:
    """`name` chooses among the types of Avro IDL, as `subject` does without it."""
    if references:
        if is_idl(path, type):
            raise BadFile(str(path), "is Avro IDL, which is sent with its imports written out, so takes no references")
        text = require_text(loader.tree.text(path), path)
        format = format_of(path, text, type)
        return ReaderFile(path, Source(format, schema_text(path, text, format)), tuple(references))
    source = loader.load(path)
    if isinstance(source, ConvertedSource):
        from schemary.offline.idl import IdlSource

        assert isinstance(source, IdlSource)
        source = source.file.chosen(name, subject=subject, how="--name")
    elif name:
        raise BadFile(str(path), "is not Avro IDL, so it has no types to choose from by name")
    return ReaderFile(path, source, labels=loader.labels)
