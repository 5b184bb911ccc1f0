"""The form in which a schema is registered, so that Confluent's clients can load it. Its meaning stays the same.

A registry resolves references more freely than the libraries that those clients are built on. Most schemas need
nothing; each function here says what its format's libraries ask for.
"""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from schemary.api.confluent import SchemaRequest
from schemary.formats.source import Source
from schemary.offline.declarations import names_defined
from schemary.transfer.git.history import History
from schemary.transfer.git.remote import Remote, reference_to, target_of


class _Imported(NamedTuple):
    name: str
    subject: str
    version: int
    source: Source


class LoadableForms:
    def __init__(self, remote: Remote, histories: Mapping[str, History]) -> None:
        self._client, self._histories = remote.client, histories

    def of(self, subject: str, request: SchemaRequest, source: Source) -> SchemaRequest:
        """`source` is the request's schema, with its references as the registry has them."""
        text = loadable_text(source)
        direct = [
            _Imported(each.name, target_of(each, subject), each.version, source.references[each.name])
            for each in request.references or ()
        ]
        if len(direct) > len(source.references):
            # A name that is given twice is for the registry to judge.
            return request
        if source.format == "JSON":
            needed = self._by_uri(source, direct, "", set())
        else:
            is_self_contained = source.format == "AVRO" and text != source.text
            needed = self._dependencies_first([] if is_self_contained else direct, set())
        named = {each.name: reference_to(each.name, each.subject, each.version, subject) for each in needed}
        return replace(request, schema=text, references=tuple(named.values()) or None)

    def written_in(self, subject: str, source: Source) -> list[int]:
        """The versions that are this Avro schema with its references written in, as those were at the time."""
        if source.format != "AVRO" or not source.references:
            return []
        from schemary.formats.avro.schema import AvroSchema
        from schemary.formats.avro.syntax.printer import Printer

        def own_part(text: str) -> str:
            return Printer(imports).text(AvroSchema.parse(text, {}, validate=False).root)

        imports = AvroSchema.imports(source.text)
        wanted, live = own_part(source.parse().render("resolved")), self._histories[subject].live
        whole = {n: reply for n, reply in live.items() if reply.schema_type in (None, "AVRO") and not reply.references}
        return [number for number, reply in whole.items() if own_part(reply.schema or "") == wanted]

    def _dependencies_first(self, direct: list[_Imported], seen: set[str]) -> Iterator[_Imported]:
        """Indirect references too, each before those that use it.

        The JavaScript client parses Avro references in the order in which it meets them, and asks for a Protobuf
        reference's descriptor only if it meets it first in the schema's own list.
        """
        for imported in direct:
            if imported.name not in seen:
                seen.add(imported.name)
                yield from self._dependencies_first(self._imports_of(imported), seen)
                yield imported

    def _by_uri(self, source: Source, direct: list[_Imported], base: str, seen: set[str]) -> Iterator[_Imported]:
        """Validators look a reference up by the URI that a `$ref` resolves to, and refuse two names for one `$id`."""
        from schemary.formats.jsonschema.syntax.portable import portable, uri_of

        by_name, ids = {each.name: each for each in direct}, _ids(source)
        wanted = portable(source.text, ids)[1]
        if not base:
            used = {name for name, _ in wanted}
            yield from (each for each in direct if each.name not in used)
        if not uri_of(source.text):
            wanted = [(name, resolved) for name, uri in wanted for resolved in _resolved(base, uri)]
        for name, uri in wanted:
            imported = by_name[name]
            if uri in seen:
                continue
            seen.add(uri)
            if not base or uri != name:
                yield imported._replace(name=uri)
            # With no `$id`, a schema's own `$ref`s are relative to whatever name it was reached by.
            if not ids[name]:
                yield from self._by_uri(imported.source, self._imports_of(imported), uri, seen)

    def _imports_of(self, imported: _Imported) -> list[_Imported]:
        if not imported.source.references:
            return []
        history = self._histories.get(imported.subject)
        reply = history.versions.get(imported.version) if history else None
        reply = reply or self._client.version(imported.subject, imported.version)
        return [
            _Imported(each.name, target_of(each, imported.subject), each.version, imported.source.references[each.name])
            for each in reply.references
        ]


def loadable_text(source: Source) -> str:
    return _TEXTS[source.format](source) if source.format in _TEXTS else source.text


def _avro(source: Source) -> str:
    """A registry writes a type from inside a reference out again, and libraries refuse a second definition."""
    if not source.references:
        return source.text
    parts, pending = {source.key: source}, [source]
    for part in pending:
        fresh = {each.key: each for each in part.references.values() if each.key not in parts}
        parts |= fresh
        pending += fresh.values()
    defined = [name for part in parts.values() for name in names_defined(part.parse().text)]
    return source.text if len(set(defined)) == len(defined) else source.parse().render("resolved")


def _protobuf(source: Source) -> str:
    from schemary.formats.protobuf.schema import ProtobufSchema
    from schemary.formats.protobuf.syntax.printer import ForJavaScript

    schema = source.parse()
    assert isinstance(schema, ProtobufSchema)
    printed = ForJavaScript(schema.file).print()
    return source.text if printed == schema.text else printed


def _json(source: Source) -> str:
    from schemary.formats.jsonschema.syntax.portable import portable

    return portable(source.text, _ids(source))[0]


def _resolved(base: str, uri: str) -> list[str]:
    """Python's validator drops the `../` at the start of a relative base, and JavaScript's keeps it."""
    from schemary.formats.jsonschema.syntax.addresses import join

    if base.startswith("../") and ":" not in uri:
        return [join(base, uri), posixpath.normpath(posixpath.join(posixpath.dirname(base), uri))]
    return [join(base, uri)]


def _ids(source: Source) -> dict[str, str]:
    from schemary.formats.jsonschema.syntax.portable import uri_of

    return {name: uri_of(reference.text) for name, reference in source.references.items()}


_TEXTS: dict[str, Callable[[Source], str]] = {"AVRO": _avro, "PROTOBUF": _protobuf, "JSON": _json}
