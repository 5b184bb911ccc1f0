"""What a request names, and strategies as compatibility levels."""

from schemary.api.pulsar import Payload, parse_strategy
from schemary.formats.pulsar.info import SchemaInfo
from schemary.registry.apicurio.addresses import Address
from schemary.registry.pulsar import topics
from schemary.web.request import Request

_ALWAYS_COMPATIBLE = "ALWAYS_COMPATIBLE"


def topic_in(request: Request) -> Address:
    params = request.params
    return topics.locate(params["tenant"], params["namespace"], params["topic"])


def info_of(payload: Payload) -> SchemaInfo:
    return SchemaInfo(payload.type, payload.schema or "", payload.properties or {})


def as_level(text: str) -> str | None:
    strategy = parse_strategy(text)
    return "NONE" if strategy == _ALWAYS_COMPATIBLE else strategy


def as_strategy(level: str) -> str:
    return _ALWAYS_COMPATIBLE if level == "NONE" else level
