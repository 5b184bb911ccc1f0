"""From a schema file to a `Source`: its type, its text, and the files that it refers to."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.source import Source
from schemary.formats.table import FORMATS, by_extension, detect, schema_class

MAX_FILE_BYTES = 16 << 20
STDIN = Path("-")

# Extensions that several formats share, with those formats in the order to try.
SHARED_EXTENSIONS = {
    ".json": ("OPENAPI", "ASYNCAPI", "JSON", "AVRO", "KCONNECT"),
    ".yaml": ("OPENAPI", "ASYNCAPI"),
    ".yml": ("OPENAPI", "ASYNCAPI"),
    ".xml": ("WSDL", "XSD", "XML"),
}
# A word without which a text cannot be of the format. It saves importing the format only to be told no.
_TELLTALES = {"OPENAPI": ("openapi", "swagger"), "ASYNCAPI": ("asyncapi",)}
# References of these formats can be names that a file declares, whatever the file is called.
_DECLARING_EXTENSIONS = {"AVRO": (".avsc", ".avro", ".json"), "JSON": (".json",)}


class BadFile(SchemaryError):
    """A file cannot be used as a schema."""

    def __init__(self, file: str, reason: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(file, reason, line, column)
        self.file, self.reason, self.line, self.column = file, reason, line, column

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}:{self.column or 1}"
        return f"{place}: {self.reason}"


@contextmanager
def blaming(file: str) -> Iterator[None]:
    try:
        yield
    except InvalidSchema as error:
        reason = error.reason if error.line is not None else str(error)
        raise BadFile(file, reason, error.line, error.column) from None


class Tree:
    """Where files come from: the disk, unless a subclass says otherwise."""

    def label(self, path: Path) -> str:
        return str(path)

    def has(self, path: Path) -> bool:
        return os.path.isfile(path)

    def read(self, path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
        with open(0, "rb", closefd=False) if path == STDIN else path.open("rb") as file:
            return file.read(limit + 1)

    def files(self, folder: Path, *, deep: bool) -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if deep and not name.startswith("."))
            yield from filter(self.has, (Path(parent, name) for name in sorted(names)))

    def text(self, path: Path, limit: int = MAX_FILE_BYTES) -> str:
        try:
            data = self.read(path, limit)
        except OSError as error:
            raise BadFile(self.label(path), f"cannot be read: {error.strerror}") from None
        if len(data) > limit:
            raise BadFile(self.label(path), f"is larger than the limit of {limit >> 20} MB")
        try:
            return with_unix_line_ends(data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise BadFile(self.label(path), f"is not UTF-8 text (see byte {error.start}); save it as UTF-8") from None


def with_unix_line_ends(text: str) -> str:
    return StringIO(text, newline=None).read() if "\r" in text else text


def recognize(suffix: str, text: str) -> str | None:
    """The format that a file is evidently meant as: by its extension, or by its content if formats share that."""
    for name in SHARED_EXTENSIONS.get(suffix.lower(), ()):
        if any(word in text for word in _TELLTALES.get(name, ("",))) and schema_class(name).recognizes(text):
            return name
    return None if suffix.lower() in SHARED_EXTENSIONS else by_extension(suffix)


def schema_format(path: Path, tree: Tree) -> str | None:
    """For a file met in a folder, which may also hold other JSON, YAML and XML, and .avro files of data."""
    if path.suffix.lower() not in SHARED_EXTENSIONS:
        return None if path.suffix.lower() == ".avro" else by_extension(path.suffix)
    with suppress(BadFile):
        if (name := recognize(path.suffix, tree.text(path))) != "XML":
            return name
    return None


def format_named(given: str) -> str:
    """The format that a user means by its name or by one of its extensions."""
    if name := given.upper() if given.upper() in FORMATS else by_extension(f".{given}"):
        return name
    raise SchemaryError(f"Unknown schema type {given!r}; the types are {', '.join(sorted(FORMATS)).lower()}.")


def require_text(text: str, file: str | Path) -> str:
    if not text.strip():
        raise BadFile(str(file), "is empty")
    return text


def format_of(path: Path, text: str, given: str | None = None) -> str:
    if given:
        return format_named(given)
    if name := recognize(path.suffix, text) or by_extension(path.suffix) or detect(text):
        return name
    if path.suffix.lower() in (".avdl", ".avpr"):
        raise BadFile(
            str(path), "is Avro IDL or a protocol, which no registry takes; give the .avsc files made from it"
        )
    raise BadFile(str(path), "neither its extension nor its content says what type of schema it is; give --type")


class Loader:
    """Reads each file once, and finds what it refers to beside it or under the `include` folders."""

    def __init__(self, *, type: str | None = None, include: Sequence[Path] = (), tree: Tree | None = None) -> None:
        self.tree = tree or Tree()
        self.labels: dict[bytes, str] = {}
        """The file behind each loaded source, by the source's key."""
        self._type = type
        self._include = list(include)
        self._sources: dict[tuple[str, Path, str], Source] = {}
        self._declared: dict[tuple[str, Path, bool], dict[str, list[Path]]] = {}

    def load(self, path: Path) -> Source:
        return self.load_text(self.tree.text(path), path)

    def load_text(self, text: str, path: Path) -> Source:
        """As if `text` were saved at `path`."""
        require_text(text, self.tree.label(path))
        return self._build(format_of(path, text, self._type), text, (path,))

    def _build(self, format: str, text: str, chain: tuple[Path, ...]) -> Source:
        label = self.tree.label(chain[-1])
        with blaming(label):
            found = {name: self._find(format, name, chain) for name in schema_class(format).imports(text)}
            references = {name: self._refer(format, path, chain) for name, path in found.items() if path}
            missing = [name for name in found if name not in references]
            # An Avro type may be defined inside another reference. The parser knows, and will say if it is not.
            if missing and not (format == "AVRO" and references):
                raise InvalidSchema(
                    f"refers to {missing[0]!r}, which is neither defined in it nor found in a file beside it "
                    "or under an -I folder"
                )
            source = Source(format, text, references)
        self.labels[source.key] = label
        return source

    def _refer(self, format: str, path: Path, chain: tuple[Path, ...]) -> Source:
        real = os.path.realpath(path)
        key = format, chain[0].parent, real
        if key not in self._sources:
            if real in map(os.path.realpath, chain):
                cycle = " -> ".join(map(str, (*chain, path)))
                raise InvalidSchema(f"references form a cycle, which no registry can hold: {cycle}")
            if len(chain) > MAX_REFERENCE_DEPTH:
                raise InvalidSchema(f"references are nested more than {MAX_REFERENCE_DEPTH} deep")
            text, foreign = self.tree.text(path), schema_class(format).foreign_references
            own = recognize(path.suffix, text) if foreign else None
            self._sources[key] = self._build(own if own and own in foreign else format, text, (*chain, path))
        return self._sources[key]

    def _find(self, format: str, name: str, chain: tuple[Path, ...]) -> Path | None:
        importer = chain[-1]
        if format == "PROTOBUF":
            # Protobuf's names start at a root, which is usually some folder above the file.
            paths = [root / name.lstrip("/") for root in (chain[0].parent, *self._include, *_above(importer))]
            return self._first(paths, other_than=importer) or self._first(paths)
        beside = [importer.parent, chain[0].parent]
        folders = list(dict.fromkeys([*beside, *self._include]))
        if format == "AVRO":
            # Java projects keep a type at its namespace's path, as in com/acme/Money.avsc.
            by_name = f"{name.replace('.', '/').lstrip('/')}.avsc"
            return self._declaring(format, name, importer, beside) or self._first(
                [root / by_name for root in _above(importer) if "." in name], other_than=importer
            )
        if "://" not in name and not name.startswith("/"):
            by_path = self._first([folder / unquote(name) for folder in folders])
            return by_path or self._declaring(format, name, importer, beside)
        # A URL is never opened. It stands for the file that declares it, or whose path is the URL's end.
        parts = unquote(name).split("/")[-8:]
        tails = ["/".join(parts[start:]) for start in range(len(parts)) if all(parts[start:])]
        return self._declaring(format, name, importer, beside) or self._first(
            [folder / tail for tail in tails for folder in folders], other_than=importer
        )

    def _declaring(self, format: str, name: str, importer: Path, beside: list[Path]) -> Path | None:
        for folder, deep in [*((each, False) for each in beside), *((each, True) for each in self._include)]:
            paths = [path for path in self._declarations(format, folder, deep=deep).get(name, ()) if path != importer]
            # Among several versions of a type, the file that is named after it is the current one.
            named = [path for path in paths if path.stem.lower() in (name.lower(), name.rpartition(".")[2].lower())]
            if len(paths := named or paths) > 1:
                raise InvalidSchema(f"refers to {name!r}, which both {paths[0]} and {paths[1]} define")
            if paths:
                return paths[0]
        return None

    def _first(self, paths: list[Path], other_than: Path | None = None) -> Path | None:
        for path in map(Path, map(os.path.normpath, paths)):
            if self.tree.has(path) and not (other_than and os.path.realpath(path) == os.path.realpath(other_than)):
                return path
        return None

    def _declarations(self, format: str, folder: Path, *, deep: bool) -> dict[str, list[Path]]:
        if (format, folder, deep) not in self._declared:
            declared = self._declared[format, folder, deep] = {}
            for path in self.tree.files(folder, deep=deep):
                if path.suffix.lower() in _DECLARING_EXTENSIONS.get(format, ()):
                    with suppress(BadFile):
                        for name in declared_names(format, self.tree.text(path)):
                            declared.setdefault(name, []).append(path)
        return self._declared[format, folder, deep]


def _above(path: Path) -> list[Path]:
    return [Path(os.path.relpath(folder)) for folder in Path(os.path.abspath(path)).parents]


class _Header(msgspec.Struct):
    type: object = None
    name: str = ""
    namespace: str | None = None
    id: str = ""
    dollar_id: str = msgspec.field(name="$id", default="")


def declared_names(format: str, text: str) -> list[str]:
    """What other schemas may call this one: Avro's full names at the top level, or JSON Schema's `$id`."""
    shape = _Header | list[_Header | str]
    try:
        if format == "AVRO" and ("//" in text or "/*" in text):
            # Avro's parsers allow comments, such as a licence at the top.
            from schemary.formats.avro.syntax.document import Document

            top: Any = msgspec.convert(Document(text).data, shape)
        else:
            top = msgspec.json.decode(text, type=shape)
    except (InvalidSchema, ValueError, RecursionError):
        return []
    headers = [header for header in (top if isinstance(top, list) else [top]) if isinstance(header, _Header)]
    if format == "JSON":
        return [name for header in headers if (name := (header.dollar_id or header.id).rstrip("#"))]
    return [
        f"{header.namespace}.{header.name}" if header.namespace and "." not in header.name else header.name
        for header in headers
        if header.type in ("record", "error", "enum", "fixed")
    ]
