"""The table of formats. A format's code is imported when it is first used."""

from functools import cache
from importlib import import_module
from typing import NamedTuple

from schemary.formats.errors import InvalidSchema
from schemary.formats.schema import Schema


class Format(NamedTuple):
    home: str
    class_name: str
    extensions: tuple[str, ...]
    """The first is the one to write."""


# In the order in which `detect` tries them.
FORMATS = {
    "PROTOBUF": Format("protobuf.schema", "ProtobufSchema", (".proto", ".protobuf")),
    "OPENAPI": Format("documents.openapi.schema", "OpenApiSchema", ()),
    "ASYNCAPI": Format("documents.asyncapi.schema", "AsyncApiSchema", ()),
    "JSON": Format("jsonschema.schema", "JsonSchema", (".json",)),
    "AVRO": Format("avro.schema", "AvroSchema", (".avsc", ".avro")),
    "GRAPHQL": Format("documents.graphql.schema", "GraphQlSchema", (".graphql", ".graphqls", ".gql")),
    "KCONNECT": Format("documents.kconnect.schema", "ConnectSchema", ()),
    "WSDL": Format("documents.xml.wsdl", "WsdlSchema", (".wsdl",)),
    "XSD": Format("documents.xml.xsd", "XsdSchema", (".xsd",)),
    "XML": Format("documents.xml.schema", "XmlSchema", (".xml",)),
}

# Only Pulsar's API writes or shows this one, so it is not among the formats that anyone can choose.
_STORED = FORMATS | {"PULSAR": Format("pulsar.schema", "PulsarSchema", ())}

RECORD_FORMATS = ("AVRO", "JSON", "PROTOBUF")
"""The formats that describe Kafka records, which are the ones that Confluent's API knows."""


@cache
def schema_class(format: str) -> type[Schema]:
    if format not in _STORED:
        raise InvalidSchema(f"unknown schema type {format!r}; the types are {', '.join(sorted(FORMATS))}")
    entry = _STORED[format]
    found: type[Schema] = getattr(import_module(f"schemary.formats.{entry.home}"), entry.class_name)
    return found


def by_extension(suffix: str) -> str | None:
    return next((name for name, entry in FORMATS.items() if suffix.lower() in entry.extensions), None)


def detect(text: str) -> str | None:
    return next((name for name in FORMATS if schema_class(name).recognizes(text)), None)
