"""From a schema file to a `Source`, with all the files that it refers to."""

import os
from collections.abc import Sequence
from pathlib import Path

from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.source import Source
from schemary.formats.table import schema_class
from schemary.offline.detection import format_of, is_idl, recognize
from schemary.offline.files import Tree, errors_in, require_text
from schemary.offline.resolver import Import, MissingImport, Resolver, advice_on_missing, first_missing
from schemary.offline.yaml_schemas import schema_text

Chain = tuple[Path, ...]
"""The file that was asked for, then each import on the way to the one being read."""


class Loader:
    """Reads each file once. `include` holds the roots under which references are found."""

    def __init__(self, *, type: str | None = None, include: Sequence[Path] = (), tree: Tree | None = None) -> None:
        self.tree = tree or Tree()
        self.labels: dict[bytes, str] = {}
        """The file behind each loaded source, by the source's key."""
        self.imported: set[Path] = set()
        """The files that were loaded as another's reference."""
        self._type, self._include = type, include
        self._resolver = Resolver(self.tree, include)
        self._sources: dict[tuple[str, Path, str], Source] = {}

    def load(self, path: Path) -> Source:
        return self.load_text(self.tree.text(path), path)

    def load_text(self, text: str, path: Path) -> Source:
        """As if `text` were saved at `path`."""
        require_text(text, self.tree.label(path))
        if is_idl(path, self._type):
            from schemary.offline.idl import read_idl

            source = read_idl(path, text, tree=self.tree, roots=self._include).whole
            self.labels[source.key] = self.tree.label(path)
            return source
        return self._build(format_of(path, text, self._type), text, (path,))

    def _build(self, format: str, text: str, chain: Chain) -> Source:
        label = self.tree.label(chain[-1])
        text = schema_text(chain[-1], text, format)
        with errors_in(label):
            imports = schema_class(format).imports(text)
            references = {}
            for name in imports:
                if path := self._resolver.find(Import(format, name, chain[-1], chain[0])):
                    references[name] = self._load_import(format, path, chain)
            if (missing := first_missing(format, imports, references)) is not None:
                raise MissingImport(
                    label,
                    f"refers to {missing!r}, which is neither defined in it nor found in a file beside it "
                    f"or under an -I folder{advice_on_missing(format, missing)}",
                )
            source = Source(format, text, references)
        self.labels[source.key] = label
        return source

    def _load_import(self, format: str, path: Path, chain: Chain) -> Source:
        self.imported.add(path)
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
