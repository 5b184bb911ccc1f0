"""A version's text with what it refers to written in, or with its `$ref`s pointed somewhere else."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from schemary.formats.schema import Schema
from schemary.formats.source import Source, is_costly
from schemary.formats.text import jsontext
from schemary.registry.apicurio import contents
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import analysis, references

if TYPE_CHECKING:
    from schemary.formats.jsonschema.schema import JsonSchema

_WITH_REFS = ("JSON", "OPENAPI", "ASYNCAPI")
_DATA = ("const", "default", "enum", "examples")
_BY_NAME = ("properties", "patternProperties", "definitions", "$defs", "dependentSchemas", "dependencies", "schemas")


def dereferenced(tx: Transaction, version: Version) -> str:
    """Protobuf, XSD and WSDL have no form that holds what they import, so they come as they are."""
    references.require_readable(tx, tx.state.content(version))
    source = references.source_of(tx.state, tx.state.content(version))
    if source.format == "JSON":
        return tx.compute(("bundle", source.key), _bundled, source, costly=is_costly(source))
    if source.format in ("PROTOBUF", "XSD", "WSDL"):
        return contents.text_of(tx.state, version)
    rendered: str = analysis.ask(tx, source, Schema.render, "resolved")
    return rendered


def redirected(tx: Transaction, version: Version, urls: Mapping[str, str]) -> str:
    """`urls` is by the reference's name."""
    source = contents.source_of(tx.state, version)
    if source.format not in _WITH_REFS:
        return contents.text_of(tx.state, version)
    return tx.compute(("redirect", source.key), _redirected, source.text, urls, costly=is_costly(source))


def reached(tx: Transaction, version: Version) -> dict[str, Version]:
    """All that it refers to, directly or not, by the reference's name. The caller has to be able to read each."""
    result: dict[str, Version] = {}
    seen, waiting = {version.key}, [version]
    while waiting:
        content = tx.state.content(waiting.pop())
        for reference in content.references:
            if found := contents.target_of(tx.state, content, reference):
                result.setdefault(reference.name, found)
                if found.key not in seen:
                    tx.require("read", found.subject)
                    seen.add(found.key)
                    waiting.append(found)
    return result


def _redirected(text: str, urls: Mapping[str, str]) -> str:
    from schemary.formats.jsonschema.syntax.addresses import Addresses, join
    from schemary.formats.jsonschema.syntax.drafts import draft_of
    from schemary.formats.text import yamltext

    syntax = jsontext if text.lstrip().startswith("{") else yamltext
    data = syntax.loads(text)
    base = Addresses(data, draft_of(data)).uri
    by_address = {join(base, name): url for name, url in urls.items()}

    def redirect(file: str, fragment: str) -> str | None:
        url = by_address.get(join(base, file)) if file else None
        return f"{url}#{fragment}" if url and fragment else url

    redirected: str = syntax.dumps(_repointed(data, redirect))
    return redirected


def _bundled(root: Source) -> str:
    return cast("JsonSchema", root.parse()).bundled()


def _repointed(node: Any, repoint: Callable[[str, str], str | None], *, keywords: bool = True) -> Any:
    """`repoint` takes a `$ref`'s file and fragment. Unless `keywords`, the node's keys are names that users chose."""
    if isinstance(node, list):
        return [_repointed(item, repoint) for item in node]
    if not isinstance(node, dict):
        return node
    result = {}
    for key, value in node.items():
        if key == "$ref" and isinstance(value, str):
            file, _, fragment = value.partition("#")
            result[key] = repoint(file, fragment) or value
        elif keywords and key in _DATA:
            result[key] = value
        else:
            result[key] = _repointed(value, repoint, keywords=not (keywords and key in (*_BY_NAME, "responses")))
    return result
