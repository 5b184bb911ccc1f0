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


async def metadata(brokers: Brokers, request: Request) -> Forward:
    return Forward(request.frame, partial(rewrite_metadata, brokers, request.version, flexible=request.flexible))


async def rewrite_metadata(brokers: Brokers, version: int, body: bytes, *, flexible: bool) -> bytes:
    """The brokers come first, so the topics, which may be megabytes, are never read."""
    reader = Reader(body, 4 if version >= 3 else 0, flexible=flexible)
    pieces, copied = [], 0
    for _ in range(reader.length()):
        broker = reader.int32()
        pieces.append(body[copied : reader.position])
        host, port = await brokers.advertise(broker, Address(reader.string(), reader.int32()))
        pieces += write_string(host, flexible=flexible), INT32.pack(port)
        copied = reader.position
        if version >= 1:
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
