"""Ask the broker which topics a client may write.

The broker never sees a refused batch or one of our settings. Without asking, anyone who can reach the gateway could
have it count, and write with its own credentials, in the name of a topic that is closed to them.
"""

from collections.abc import Collection, Mapping
from math import inf
from time import monotonic
from typing import Any

from kafka.protocol.metadata import MetadataRequest, MetadataResponse

from schemary.gateway.proxy.offload import offload
from schemary.gateway.proxy.wire import Request, decode, encode

_METADATA, _FIRST_WITH_OPERATIONS = 3, 8
_TOPIC_AUTHORIZATION_FAILED = 29
_WRITE = 4
_TRUSTED_SECONDS = 10


class WriteAccess:
    """That of one connection. A broker closes one that asks before it has authenticated."""

    def __init__(self, offered: Mapping[int, int]) -> None:
        """`offered` has the broker's newest version of each API, once the client has asked for them."""
        self._offered = offered
        self._allowed: set[str] = set()
        self._until = -inf

    async def topics(self, request: Request, names: Collection[str]) -> set[str]:
        """Those of the topics that the client may write."""
        if monotonic() > self._until:
            self._allowed, self._until = set(), monotonic() + _TRUSTED_SECONDS
        version = _FIRST_WITH_OPERATIONS
        if (unknown := set(names) - self._allowed) and self._offered.get(_METADATA, version) >= version:
            question = MetadataRequest(
                topics=[MetadataRequest.MetadataRequestTopic(name=name) for name in unknown],
                allow_auto_topic_creation=False,
                include_topic_authorized_operations=True,
                version=version,
            )
            body = await request.ask(_METADATA, version, encode(question, version), False)
            reply = await offload(len(body), decode, MetadataResponse, body, version)
            self._allowed |= unknown - {topic.name for topic in reply.topics if _is_closed(topic)}
        return self._allowed.intersection(names)


def _is_closed(topic: Any) -> bool:
    """A broker that has no ACLs may name no operations."""
    operations = topic.authorized_operations
    return topic.error_code == _TOPIC_AUTHORIZATION_FAILED or (bool(operations) and _WRITE not in operations)
