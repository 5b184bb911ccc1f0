"""One registered schema with all that it imports, as the files that compilers and code generators read.

Names of references come from whoever registered the schema, so none is used as a path until it is known to be a
plain one, and nothing is written until every file is known to be free.
"""

import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from schemary.client.registry import Fetched
from schemary.errors import SchemaryError
from schemary.formats.reporting import all_references
from schemary.formats.source import Source
from schemary.formats.table import FORMATS
from schemary.model.names import split
from schemary.offline.files import write_whole
from schemary.transfer.git.layout import file_text

# No leading dot, as in `..` and `.git`, and nothing that Windows reads as a drive, a folder or a device.
_PLAIN_PART = re.compile(
    r'(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|[. ])[^\x00-\x1f\x7f\\:*?"<>|]{1,200}(?<![. ])', re.IGNORECASE
)


class SchemaFiles(NamedTuple):
    texts: dict[str, str]
    """By path within the folder. The schema that was asked for is the first."""
    notes: list[str]


def extension_of(format: str) -> str:
    return next(iter(FORMATS[format].extensions if format in FORMATS else ()), ".txt")


def file_name(subject: str, format: str) -> str:
    """A subject that is named after a file keeps its path."""
    extension = extension_of(format)
    name = split(subject)[1].removesuffix(extension)
    if not is_plain(name):
        name = "-".join(re.findall(r"\w+", name))[:60]
    return f"{name if is_plain(name) else 'schema'}{extension}"


def is_plain(path: str) -> bool:
    return all(map(_PLAIN_PART.fullmatch, path.split("/")))


def schema_files(source: Source, name: str, fetched: Fetched) -> SchemaFiles:
    """`fetched` has its references, by subject and version."""
    if source.format == "PROTOBUF":
        return _protobuf(source, name, fetched)
    if source.format == "AVRO":
        # Avro has no imports: a generator wants each type defined before it is used.
        return SchemaFiles({name: file_text(source.parse().render("resolved"), "AVRO")}, [])
    if sources := _by_relative_paths(source, name):
        return SchemaFiles({path: file_text(each.text, each.format) for path, each in sources.items()}, [])
    if source.format != "JSON":
        raise SchemaryError("The schema's references are not plain relative paths, so they cannot be files.")
    from schemary.formats.jsonschema.schema import JsonSchema

    schema = source.parse()
    assert isinstance(schema, JsonSchema)
    note = f"Its references are written into {name}, since their addresses are not paths inside the folder."
    return SchemaFiles({name: file_text(schema.bundled(), "JSON")}, [note])


def _by_relative_paths(root: Source, name: str) -> dict[str, Source] | None:
    """None unless a tool that follows each reference from its file would reach the right one."""
    placed, pending = {name: root}, [name]
    for path in pending:
        source = placed[path]
        # An `$id` moves the base that references start from.
        if source.references and re.search(r'"\$?id"\s*:\s*"', source.text) and source.format == "JSON":
            return None
        for reference, target in source.references.items():
            place = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(reference)))
            if not is_plain(place) or re.search("[#:]", reference) or placed.get(place, target).key != target.key:
                return None
            if place not in placed:
                placed[place] = target
                pending.append(place)
    return placed


def _protobuf(root: Source, name: str, fetched: Fetched) -> SchemaFiles:
    from schemary.formats.protobuf.schema import ProtobufSchema
    from schemary.formats.protobuf.syntax.for_protoc import text_and_built_ins

    versions = {id(source): key for key, source in fetched.items()}
    chosen: dict[str, Source] = {}
    notes = {}
    for path, source in all_references(root):
        if not is_plain(path):
            raise SchemaryError(f"The schema imports {path!r}, which is not a plain path inside the folder.")
        other = chosen.setdefault(path, source)
        if other.text != source.text:
            (subject, version), (other_subject, other_version) = versions[id(source)], versions[id(other)]
            if subject != other_subject:
                raise SchemaryError(f"The schema imports {path!r} from both {other_subject!r} and {subject!r}.")
            chosen[path] = source if version > other_version else other
            notes[path] = f"Its imports use several versions of {subject}. {path} is the newest of them."
    if name in chosen:
        raise SchemaryError(f"The schema imports a file named {name!r}, so give it another name with --name.")
    if notes:
        _with_imports(root, chosen, {}, ()).validate()
    texts: dict[str, str] = {}
    built_ins: dict[str, str] = {}
    for path, source in {name: root, **chosen}.items():
        schema = source.parse()
        assert isinstance(schema, ProtobufSchema)
        text, more = text_and_built_ins(schema.file, source.references)
        texts[path] = file_text(text, "PROTOBUF")
        built_ins |= more
    return SchemaFiles(texts | {path: text for path, text in built_ins.items() if path not in texts}, [*notes.values()])


def _with_imports(
    source: Source, chosen: Mapping[str, Source], built: dict[str, Source], chain: tuple[str, ...]
) -> Source:
    """The schema as the files will have it, which is with one version of each import. All are validated."""
    for path in source.references:
        if path in chain:
            raise SchemaryError(f"With one version of each file, the imports form a cycle through {path!r}.")
        if path not in built:
            built[path] = _with_imports(chosen[path], chosen, built, (*chain, path))
            built[path].validate()
    return Source(source.format, source.text, {path: built[path] for path in source.references})


def write_files(folder: Path, texts: Mapping[str, str], *, replaceable: str | None) -> None:
    """Files that differ are replaced only if their names end with `replaceable`."""
    lowered = {name.lower() for name in texts}
    if len(lowered) < len(texts) or any(str(up) in lowered for name in lowered for up in Path(name).parents):
        raise SchemaryError("Two of the schema's files would take the same place.")
    changed = {}
    for name, text in texts.items():
        path, data = folder / name, text.encode()
        if os.path.realpath(path) != os.path.join(os.path.realpath(folder), os.path.normpath(name)):
            raise SchemaryError(f"{path} leads through a link. Nothing was written.")
        if in_the_way := next((up for up in path.parents if up.exists() and not up.is_dir()), None):
            raise SchemaryError(f"{in_the_way} is not a folder. Nothing was written.")
        if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
            continue
        if path.exists() and not (replaceable and name.endswith(replaceable) and path.is_file()):
            advice = "Choose another folder" + ("" if replaceable else ", or replace it with --force")
            raise SchemaryError(f"{path} exists and differs. Nothing was written. {advice}.")
        changed[path] = data
    for path, data in changed.items():
        write_whole(path, data)
