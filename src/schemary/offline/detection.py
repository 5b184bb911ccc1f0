"""Which format a file is in: as the user says, by its extension, or by its content."""

from contextlib import suppress
from pathlib import Path

from schemary.errors import SchemaryError
from schemary.formats.table import FORMATS, by_extension, detect, schema_class
from schemary.offline.files import BadFile, Tree
from schemary.offline.json_or_data import is_json_schema
from schemary.offline.yaml_schemas import is_yaml

# Extensions that several formats share, with those formats in the order to try.
SHARED_EXTENSIONS = {
    ".json": ("OPENAPI", "ASYNCAPI", "JSON", "AVRO", "KCONNECT"),
    ".yaml": ("OPENAPI", "ASYNCAPI"),
    ".yml": ("OPENAPI", "ASYNCAPI"),
    ".xml": ("WSDL", "XSD", "XML"),
}
# A word without which a text cannot be of the format. It saves importing the format only to be told no.
_REQUIRED_WORDS = {"OPENAPI": ("openapi", "swagger"), "ASYNCAPI": ("asyncapi",)}


def recognize(suffix: str, text: str) -> str | None:
    """The format that a file is evidently meant as: by its extension, or by its content if formats share that."""
    for name in SHARED_EXTENSIONS.get(suffix.lower(), ()):
        if any(word in text for word in _REQUIRED_WORDS.get(name, ("",))) and schema_class(name).recognizes(text):
            return name
    return None if suffix.lower() in SHARED_EXTENSIONS else by_extension(suffix)


def is_idl(path: Path, given: str | None = None) -> bool:
    """Whether a file is Avro IDL, which `offline.idl` turns into Avro schemas."""
    return path.suffix.lower() == ".avdl" or (given or "").lower() == "avdl"


def schema_format(path: Path, tree: Tree) -> str | None:
    """For a file met in a folder, which may also hold other JSON, YAML and XML, and .avro files of data."""
    if is_idl(path):
        return "AVRO"
    if path.suffix.lower() not in SHARED_EXTENSIONS:
        return None if path.suffix.lower() == ".avro" else by_extension(path.suffix)
    with suppress(BadFile):
        text = tree.text(path)
        name = recognize(path.suffix, text)
        if name == "JSON" or (name is None and is_yaml(path)):
            return "JSON" if is_json_schema(text, in_yaml=is_yaml(path)) else None
        return None if name == "XML" else name
    return None


def format_named(given: str) -> str:
    """The format that a user means by its name or by one of its extensions."""
    if name := given.upper() if given.upper() in FORMATS else by_extension(f".{given}"):
        return name
    raise SchemaryError(f"Unknown schema type {given!r}; the types are {', '.join(sorted(FORMATS)).lower()}.")


def format_of(path: Path, text: str, given: str | None = None) -> str:
    if given:
        return format_named(given)
    if name := recognize(path.suffix, text) or by_extension(path.suffix) or detect(text):
        return name
    if is_yaml(path) and is_json_schema(text, in_yaml=True, named=True):
        return "JSON"
    if path.suffix.lower() in (".avdl", ".avpr"):
        raise BadFile(
            str(path), "is Avro IDL or a protocol, which this command does not take; give an .avsc file made from it"
        )
    raise BadFile(str(path), "neither its extension nor its content says what type of schema it is; give --type")
