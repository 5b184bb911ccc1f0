"""What `schemary registry schema` takes: versions, schema files, references and metadata."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from schemary.api.confluent import SchemaRequest
from schemary.client.registry import Version
from schemary.errors import SchemaryError
from schemary.model.contracts import MAX_NUMBER, Metadata, Reference

_NAME_AND_SUBJECT = re.compile(r"(.+?):(:\.[^:]*:.+)|(.+):([^:]+)", re.DOTALL)


class VersionType(click.ParamType):  # type: ignore[type-arg]
    name = "N|latest"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Version:
        return version_of(str(value)) or self.fail(f"{value!r} is neither a number from 1 nor `latest`.", param, ctx)


def version_of(text: str) -> Version | None:
    if text.lower() in ("latest", "-1"):
        return "latest"
    return int(text) if re.fullmatch("[0-9]{1,10}", text) and 0 < int(text) <= MAX_NUMBER else None


def read_request(file: str, type: str | None, references: str | None, text: str | None = None) -> SchemaRequest:
    from schemary.offline.detection import format_of
    from schemary.offline.files import Tree, require_text
    from schemary.offline.yaml_schemas import schema_text

    path = Path(file)
    # An empty schema would ask Confluent's API for a copy of the latest version.
    text = require_text(Tree().text(path) if text is None else text, file)
    format = format_of(path, text, type)
    return SchemaRequest(schema_text(path, text, format), format, parse_references(references) if references else None)


def parse_references(given: str) -> tuple[Reference, ...]:
    """From `name:subject:version,...`, or from a file of triples, JSON or YAML."""
    if not os.path.exists(given) and ":" in given:
        return tuple(_inline_reference(item.strip()) for item in given.split(","))
    from schemary.offline.files import Tree

    text, suffix = Tree().text(Path(given)), Path(given).suffix.lower()
    if suffix in (".json", ".yaml", ".yml") or text.lstrip().startswith(("[", "- ")):
        listed = _listed_references(text, given, is_json=suffix == ".json")
        return tuple(_reference(each.name, each.subject, str(each.version)) for each in listed)
    lines = [line.split() for line in text.splitlines() if line.strip()]
    if wrong := [line for line in lines if len(line) != 3]:
        raise SchemaryError(f"{given}: a line holds a name, a subject and a version, unlike {' '.join(wrong[0])!r}.")
    return tuple(_reference(*line) for line in lines)


def _inline_reference(item: str) -> Reference:
    # A name may be a URL and a subject may carry a context, so both can hold colons.
    rest, _, version = item.rpartition(":")
    if not (match := _NAME_AND_SUBJECT.fullmatch(rest)):
        raise SchemaryError(f"A reference is written name:subject:version, unlike {item!r}.")
    return _reference(match[1] or match[3], match[2] or match[4], version)


class _Listed(msgspec.Struct):
    name: str
    subject: str
    version: int | str


def _listed_references(text: str, file: str, *, is_json: bool) -> list[_Listed]:
    import yaml

    try:
        data = msgspec.json.decode(text) if is_json else yaml.load(text, yaml.CBaseLoader)
        return msgspec.convert(data or [], list[_Listed])
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise SchemaryError(f"{file} must hold a list of {{name, subject, version}}: {cause}") from None


def _reference(name: str, subject: str, text: str) -> Reference:
    if (version := version_of(text)) is None:
        raise SchemaryError(f"The version of reference {name!r} is a number from 1 or `latest`, not {text!r}.")
    return Reference(name, subject, -1 if version == "latest" else version)


def parse_metadata(items: Sequence[str]) -> Metadata | None:
    properties: dict[str, str] = {}
    for item in items:
        if item.lstrip().startswith("{"):
            try:
                properties |= msgspec.json.decode(item, type=dict[str, str])
            except ValueError as error:
                raise SchemaryError(f"Metadata in JSON must be an object of strings: {error}.") from None
        elif "=" in item[1:]:
            key, _, value = item.partition("=")
            properties[key] = value
        else:
            raise SchemaryError(f"A metadata property is written key=value or as a JSON object, unlike {item!r}.")
    return Metadata(properties=properties) if items else None
