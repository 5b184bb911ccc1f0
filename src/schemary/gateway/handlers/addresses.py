"""Replace each broker's address in a reply with ours. Miss one, and clients go around the validation."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from kafka.protocol.admin import DescribeClusterResponse
from kafka.protocol.metadata import FindCoordinatorResponse

from schemary.gateway.proxy.brokers import Brokers
from schemary.gateway.proxy.offload import offload
from schemary.gateway.proxy.wire import INT32, Forward, Reader, Request, decode, encode, write_string
from schemary.gateway.settings import Address

_TOPIC_ID_BYTES, _LEADER_BYTES, _ACQUIRED_RANGE_BYTES = 16, 8, 18


async def metadata(brokers: Brokers, request: Request) -> Forward:
    return Forward(request.frame, partial(rewrite_metadata, brokers, request.version, flexible=request.flexible))


async def rewrite_metadata(brokers: Brokers, version: int, body: bytes, *, flexible: bool) -> bytes:
    """The brokers come first, so the topics, which may be megabytes, are never read."""
    return await _rewrite_list(brokers, Reader(body, 4 if version >= 3 else 0, flexible=flexible), racks=version >= 1)


async def share_fetch(brokers: Brokers, request: Request) -> Forward:
    return Forward(request.frame, partial(_rewrite_share_reply, brokers, lock=request.version >= 1, records=True))


async def share_acknowledge(brokers: Brokers, request: Request) -> Forward:
    return Forward(request.frame, partial(_rewrite_share_reply, brokers, lock=request.version >= 2, records=False))


async def _rewrite_share_reply(brokers: Brokers, body: bytes, *, lock: bool, records: bool) -> bytes:
    """New leaders' addresses come last, in every version. `lock` is whether the reply has a lock's timeout."""
    reader = Reader(body, 4, flexible=True)
    _skip_error(reader)
    reader.skip(4 if lock else 0)
    for _ in range(reader.length()):
        reader.skip(_TOPIC_ID_BYTES)
        for _ in range(reader.length()):
            _skip_share_partition(reader, records=records)
        reader.skip_tags()
    return await _rewrite_list(brokers, reader, racks=True)


def _skip_share_partition(reader: Reader, *, records: bool) -> None:
    reader.int32()
    _skip_error(reader)
    if records:
        _skip_error(reader)  # That of the acknowledgements.
    reader.skip(_LEADER_BYTES)
    reader.skip_tags()
    if records:
        reader.skip(reader.length())
        for _ in range(reader.length()):
            reader.skip(_ACQUIRED_RANGE_BYTES)
            reader.skip_tags()
    reader.skip_tags()


def _skip_error(reader: Reader) -> None:
    reader.int16()
    reader.string()


async def _rewrite_list(brokers: Brokers, reader: Reader, *, racks: bool) -> bytes:
    """The whole reply, given a reader that stands at its list of brokers."""
    body, flexible = reader.data, reader.flexible
    pieces, copied = [], 0
    for _ in range(reader.length()):
        broker = reader.int32()
        pieces.append(body[copied : reader.position])
        host, port = await brokers.advertise(broker, Address(reader.string(), reader.int32()))
        pieces += write_string(host, flexible=flexible), INT32.pack(port)
        copied = reader.position
        if racks:
            reader.string()
        reader.skip_tags()
    return b"".join((*pieces, body[copied:]))


async def find_coordinator(brokers: Brokers, request: Request) -> Forward:
    async def amend(body: bytes) -> bytes:
        reply = await offload(len(body), decode, FindCoordinatorResponse, body, request.version)
        found = reply.coordinators if request.version >= 4 else [reply]
        await rewrite_nodes(brokers, (node for node in found if not node.error_code))
        return await offload(len(body), encode, reply, request.version)

    return Forward(request.frame, amend)


async def describe_cluster(brokers: Brokers, request: Request) -> Forward:
    async def amend(body: bytes) -> bytes:
        reply = decode(DescribeClusterResponse, body, request.version)
        await rewrite_nodes(brokers, reply.brokers, id_field="broker_id")
        return encode(reply, request.version)

    return Forward(request.frame, amend)


async def rewrite_nodes(brokers: Brokers, nodes: Iterable[Any], *, id_field: str = "node_id") -> None:
    for node in nodes:
        node.host, node.port = await brokers.advertise(getattr(node, id_field), Address(node.host, node.port))
