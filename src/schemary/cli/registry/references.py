"""The registered versions that a schema file refers to, for the commands that send one file."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from schemary.api.confluent import SchemaReply, SchemaRequest
from schemary.cli.output import printable
from schemary.cli.report import echo
from schemary.client.errors import Refused, Unavailable
from schemary.client.registry import RegistryClient
from schemary.formats.errors import InvalidSchema
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.table import schema_class
from schemary.model.contracts import Reference
from schemary.model.names import in_context, is_in, relative_to
from schemary.offline.files import BadFile, Tree, require_text
from schemary.offline.resolver import Import, Resolver
from schemary.offline.subjects import subject_for

_LATEST = -1


def pin_latest(client: RegistryClient, context: str, references: Sequence[Reference]) -> tuple[Reference, ...]:
    """Not every registry takes -1 for the latest version."""
    return tuple(
        replace(each, version=client.version(in_context(context, each.subject)).version)
        if each.version == _LATEST
        else each
        for each in references
    )


class RegisteredImports:
    """Finds each import's file as `check` does, and then the version that holds that file.

    An import that is not found is left out, since the registry may know it, and otherwise names it in its refusal.
    """

    def __init__(self, client: RegistryClient, context: str, file: Path, format: str) -> None:
        self._client, self._context, self._file, self._format = client, context, file, format
        self._tree = Tree()
        self._resolver = Resolver(self._tree)
        self._found: dict[tuple[str, Path], Reference | None] = {}

    def references(self, text: str) -> tuple[Reference, ...] | None:
        return self._references(text, self._file, depth=0)

    def _references(self, text: str, importer: Path, depth: int) -> tuple[Reference, ...] | None:
        try:
            imports = schema_class(self._format).imports(text) if depth < MAX_REFERENCE_DEPTH else []
            paths = {name: self._resolver.find(Import(self._format, name, importer, self._file)) for name in imports}
        except InvalidSchema:
            # Whether the schema is valid is for the registry to say.
            return None
        found = [self._reference(name, path, depth) for name, path in paths.items() if path]
        return tuple(filter(None, found)) or None

    def _reference(self, name: str, path: Path, depth: int) -> Reference | None:
        if (name, path) not in self._found:
            self._found[name, path] = None  # Ends a cycle.
            with suppress(BadFile):
                self._found[name, path] = self._look_up(name, path, depth)
        return self._found[name, path]

    def _look_up(self, name: str, path: Path, depth: int) -> Reference | None:
        text = require_text(self._tree.text(path), path)
        request = SchemaRequest(text, self._format, self._references(text, path, depth + 1))
        subjects = dict.fromkeys((name, subject_for(Path(path.name))))
        for subject in subjects:
            if found := self._version_holding(subject, request):
                return Reference(name, relative_to(self._context, found.subject or ""), found.version or _LATEST)
        tried = " or ".join(map(repr, subjects))
        echo(printable(f"{path} is not a version of {tried}. Register it first, or give --references."), err=True)
        return None

    def _version_holding(self, subject: str, request: SchemaRequest) -> SchemaReply | None:
        subject = in_context(self._context, subject)
        try:
            found = self._client.lookup(subject, request)
        except Unavailable:
            raise
        except Refused:
            return None
        # A registry also tries a bare name in other contexts.
        found.subject = found.subject or subject
        return found if is_in(self._context, found.subject) else None
