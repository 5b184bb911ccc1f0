"""Which requests the gateway relays, and up to which version.

A version that is not listed might carry a broker's address or a record in a place that we do not look.
"""

from typing import NamedTuple

from kafka.protocol.metadata import ApiVersionsResponse

from schemary.gateway.proxy.wire import INT16, INT32, Forward, Malformed, Request, decode, encode


class Api(NamedTuple):
    name: str
    newest: int
    first_flexible: int | None = None
    """Given only for the APIs whose bodies the gateway reads."""


API_VERSIONS = 18
APIS = {
    0: Api("Produce", 12, 9),  # v13 names topics by ID.
    1: Api("Fetch", 15),  # From v16 a reply may hold addresses, and could not be streamed unread.
    2: Api("ListOffsets", 11),
    3: Api("Metadata", 13, 9),
    8: Api("OffsetCommit", 10),
    9: Api("OffsetFetch", 10),
    10: Api("FindCoordinator", 6, 3),
    11: Api("JoinGroup", 9),
    12: Api("Heartbeat", 4),
    13: Api("LeaveGroup", 5),
    14: Api("SyncGroup", 5),
    15: Api("DescribeGroups", 6),
    16: Api("ListGroups", 5),
    17: Api("SaslHandshake", 1),
    API_VERSIONS: Api("ApiVersions", 4),  # Its reply's header is never flexible.
    19: Api("CreateTopics", 7, 5),
    20: Api("DeleteTopics", 6, 4),
    21: Api("DeleteRecords", 2, 2),
    22: Api("InitProducerId", 6),
    23: Api("OffsetForLeaderEpoch", 4),
    24: Api("AddPartitionsToTxn", 5),
    25: Api("AddOffsetsToTxn", 4),
    26: Api("EndTxn", 5),
    27: Api("WriteTxnMarkers", 2),
    28: Api("TxnOffsetCommit", 5),
    29: Api("DescribeAcls", 3),
    30: Api("CreateAcls", 3),
    31: Api("DeleteAcls", 3),
    32: Api("DescribeConfigs", 4, 4),
    33: Api("AlterConfigs", 2, 2),
    34: Api("AlterReplicaLogDirs", 2),
    35: Api("DescribeLogDirs", 5),
    36: Api("SaslAuthenticate", 2, 2),
    37: Api("CreatePartitions", 3),
    38: Api("CreateDelegationToken", 3),
    39: Api("RenewDelegationToken", 2),
    40: Api("ExpireDelegationToken", 2),
    41: Api("DescribeDelegationToken", 3),
    42: Api("DeleteGroups", 2),
    43: Api("ElectLeaders", 2),
    44: Api("IncrementalAlterConfigs", 1, 1),
    45: Api("AlterPartitionReassignments", 1),
    46: Api("ListPartitionReassignments", 0),
    47: Api("OffsetDelete", 0),
    48: Api("DescribeClientQuotas", 1),
    49: Api("AlterClientQuotas", 1),
    50: Api("DescribeUserScramCredentials", 0),
    51: Api("AlterUserScramCredentials", 0),
    55: Api("DescribeQuorum", 1),  # v2 lists the controllers' addresses.
    57: Api("UpdateFeatures", 2),
    60: Api("DescribeCluster", 2, 0),
    61: Api("DescribeProducers", 0),
    64: Api("UnregisterBroker", 0),
    65: Api("DescribeTransactions", 0),
    66: Api("ListTransactions", 2),
    68: Api("ConsumerGroupHeartbeat", 1),
    69: Api("ConsumerGroupDescribe", 1),
    71: Api("GetTelemetrySubscriptions", 0),
    72: Api("PushTelemetry", 0),
    74: Api("ListConfigResources", 1),
    75: Api("DescribeTopicPartitions", 0),
    76: Api("ShareGroupHeartbeat", 1),
    77: Api("ShareGroupDescribe", 1),
    78: Api("ShareFetch", 2, 0),
    79: Api("ShareAcknowledge", 2, 0),
    80: Api("AddRaftVoter", 1),
    81: Api("RemoveRaftVoter", 0),
    88: Api("StreamsGroupHeartbeat", 0),  # The endpoints in these two are the application's own.
    89: Api("StreamsGroupDescribe", 0),
    90: Api("DescribeShareGroupOffsets", 1),
    91: Api("AlterShareGroupOffsets", 0),
    92: Api("DeleteShareGroupOffsets", 0),
}
_NO_SUCH_VERSION = INT16.pack(32767)


async def api_versions(offered_keys: dict[int, int], request: Request) -> Forward:
    """Notes the broker's newest versions in `offered_keys`. Minimums stay: librdkafka infers features from them."""

    async def amend(body: bytes) -> bytes:
        if body[:2] == b"\0\0":
            return _capped(body, request.version, offered_keys)
        try:
            return _capped(body, 0, offered_keys)
        except Malformed:
            # A refusal should come in v0, and not every broker obeys. Given no versions, clients fall back to v0.
            return body[:2] + INT32.pack(0)

    if request.version > APIS[API_VERSIONS].newest:
        # Even a broker that knows this version must refuse it, so that the client falls back.
        return Forward(request.frame[:2] + _NO_SUCH_VERSION + request.frame[4:], amend)
    return Forward(request.frame, amend)


def _capped(body: bytes, version: int, offered_keys: dict[int, int]) -> bytes:
    reply = decode(ApiVersionsResponse, body, version)
    offered = [api for api in reply.api_keys or () if api.api_key in APIS]
    for api in offered:
        api.max_version = min(api.max_version, APIS[api.api_key].newest)
    reply.api_keys = [api for api in offered if api.min_version <= api.max_version]
    offered_keys.update((api.api_key, api.max_version) for api in reply.api_keys)
    return encode(reply, version)
