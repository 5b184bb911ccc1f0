"""How an agent gives a schema: as its text, as a file, or as a registered version."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from schemary.api.confluent import SchemaRequest
from schemary.cli.connection import connection
from schemary.cli.offline.inspecting import read_version
from schemary.cli.registry.schema import request_of
from schemary.offline import checking
from schemary.offline.files import MAX_FILE_BYTES, BadFile, Tree, inside, with_unix_line_ends
from schemary.offline.loader import Loader

_TEXT_OR_FILE = "The schema's text, or the path of its file from the server's folder"

Subject = Annotated[str, Meta(min_length=1, description="A subject's name. A topic's values are under TOPIC-value.")]
Candidate = Annotated[str, Meta(min_length=1, max_length=MAX_FILE_BYTES, description=f"{_TEXT_OR_FILE}.")]
AnySchema = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=MAX_FILE_BYTES,
        description=f"{_TEXT_OR_FILE}, or a registered SUBJECT@VERSION such as orders-value@latest.",
    ),
]
Type = Annotated[str, Meta(description="avro, avdl, protobuf or json, if the extension or the text does not tell.")]
Include = Annotated[
    list[str], Meta(max_length=100, description="Folders in which to find imported files. Not with a subject.")
]
References = Annotated[
    list[Annotated[str, Meta(pattern="^[^,]+:[^,]+:([0-9]+|latest)$")]],
    Meta(description="Each as NAME:SUBJECT:VERSION. By default, the registered versions of the files that it imports."),
]


class Arguments(Struct, forbid_unknown_fields=True):
    pass


class _Folder(Tree):
    """So that a diff or a sample cannot show an outside file that a schema imports."""

    def read(self, path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
        return super().read(in_folder(str(path)), limit)


def located(given: str) -> tuple[Path, str | None]:
    """A file, or a text with the name that it goes by."""
    if checking.is_text(given):
        return Path("schema"), with_unix_line_ends(given.removeprefix("\ufeff"))
    path = in_folder(given)
    if not (path.is_file() or path.is_dir()):
        raise BadFile(given[:300], f"there is no such file in {Path.cwd()}")
    return path, None


def in_folder(name: str) -> Path:
    """An agent may be barred from other files, and could otherwise read them here, in a diff or an error."""
    inside(Path.cwd(), name)
    return Path(name)


def loader_for(type: str, include: Sequence[str]) -> Loader:
    return Loader(type=type or None, include=list(map(in_folder, include)), tree=_Folder())


def read_any(loader: Loader, given: str, *, validate: bool = False) -> checking.Version:
    if not checking.is_text(given) and (version := read_version(given)):
        return checking.Version(given, version, {})
    return checking.read(loader, *located(given), validate=validate)


def registry_request(subject: str, schema: str, type: str, references: Sequence[str]) -> tuple[str, SchemaRequest]:
    """With the name of its file."""
    path, text = located(schema)
    return str(path), request_of(connection(), subject, str(path), type or None, ",".join(references) or None, text)
