"""The gateway's own questions to Kafka about topics: on a client's connection, or on one of its own."""

import struct
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, closing
from typing import Any, NamedTuple

from kafka.protocol.admin import DescribeConfigsRequest, DescribeConfigsResponse
from kafka.protocol.consumer import ListOffsetsRequest, ListOffsetsResponse
from kafka.protocol.metadata import ApiVersionsResponse, MetadataRequest, MetadataResponse

from schemary.gateway.proxy.brokers import Brokers
from schemary.gateway.proxy.offload import offload
from schemary.gateway.proxy.versions import API_VERSIONS
from schemary.gateway.proxy.wire import INT32, Ask, Reader, decode, encode, write_string
from schemary.kafka.topic_ids import topic_id_text

UNKNOWN_TOPIC = 3
_TOPIC, _EARLIEST = 2, -2
_HEADER = struct.Struct(">hhi")
_CLIENT_ID = write_string("schemary", flexible=False)


class _Question(NamedTuple):
    key: int
    versions: range
    first_flexible: int
    reply: Any


# Before version 4, asking for a topic's metadata would create it.
_METADATA = _Question(3, range(4, 13), 9, MetadataResponse)
_CONFIGS = _Question(32, range(1, 5), 4, DescribeConfigsResponse)
_OFFSETS = _Question(2, range(1, 8), 6, ListOffsetsResponse)


class Described(NamedTuple):
    error: int
    id: str
    leaders: dict[int, int]
    """By partition."""


class Probe:
    """A question that the broker cannot be asked gets an empty answer."""

    def __init__(self, ask: Ask, offered: Mapping[int, int]) -> None:
        """`offered` has the broker's newest version of each API."""
        self._ask, self._offered = ask, offered

    async def describe(self, topics: Collection[str]) -> tuple[str | None, dict[str, Described]]:
        """The cluster's ID, and the topics."""
        wanted = [MetadataRequest.MetadataRequestTopic(name=name) for name in topics]
        reply = await self._put(_METADATA, MetadataRequest(topics=wanted, allow_auto_topic_creation=False))
        if reply is None:
            return None, {}
        return reply.cluster_id or "", {
            topic.name: Described(
                topic.error_code,
                topic_id_text(topic.topic_id.bytes) if topic.topic_id else "",
                {partition.partition_index: partition.leader_id for partition in topic.partitions},
            )
            for topic in reply.topics
        }

    async def compacted(self, topics: Collection[str]) -> dict[str, bool]:
        """Without those whose settings the client may not see."""
        resource = DescribeConfigsRequest.DescribeConfigsResource
        wanted = [
            resource(resource_type=_TOPIC, resource_name=t, configuration_keys=["cleanup.policy"]) for t in topics
        ]
        reply = await self._put(_CONFIGS, DescribeConfigsRequest(resources=wanted))
        return {
            result.resource_name: "compact" in entry.value
            for result in (reply.results if reply else ())
            for entry in result.configs
            if entry.name == "cleanup.policy" and entry.value and not result.error_code
        }

    async def starts(self, partitions: Mapping[str, Collection[int]]) -> list[tuple[str, int, int]]:
        """Topics, partitions and their log start offsets. The broker has to lead them."""
        topic = ListOffsetsRequest.ListOffsetsTopic
        wanted = [
            topic(
                name=name, partitions=[topic.ListOffsetsPartition(partition_index=n, timestamp=_EARLIEST) for n in own]
            )
            for name, own in partitions.items()
        ]
        reply = await self._put(_OFFSETS, ListOffsetsRequest(replica_id=-1, topics=wanted))
        return [
            (each.name, partition.partition_index, partition.offset)
            for each in (reply.topics if reply else ())
            for partition in each.partitions
            if not partition.error_code and partition.offset >= 0
        ]

    async def _put(self, question: _Question, message: Any) -> Any:
        version = min(self._offered.get(question.key, -1), question.versions[-1])
        if version not in question.versions:
            return None
        body = await self._ask(question.key, version, encode(message, version), version >= question.first_flexible)
        return await offload(len(body), decode, question.reply, body, version)


@asynccontextmanager
async def own_probe(brokers: Brokers, broker: int | None) -> AsyncIterator[Probe]:
    """For a cluster that answers without SASL."""

    async def ask(key: int, version: int, body: bytes, flexible: bool) -> bytes:
        frame = _HEADER.pack(key, version, 0) + _CLIENT_ID + (b"\0" if flexible else b"") + body
        await stream.write(INT32.pack(len(frame)), frame)
        reader = Reader(await stream.read(int.from_bytes(await stream.read(4))), 4, flexible=flexible)
        reader.skip_tags()
        return reader.data[reader.position :]

    with closing(await brokers.connect(broker)) as stream:
        apis = decode(ApiVersionsResponse, await ask(API_VERSIONS, 0, b"", False), 0).api_keys
        yield Probe(ask, {api.api_key: api.max_version for api in apis})
