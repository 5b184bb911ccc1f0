"""Following a primary, and operating a standby, in Schemary's own API."""

import zlib

import msgspec

from schemary.api.standby import (
    Differences,
    FeedHead,
    FeedPart,
    FeedRequest,
    Handover,
    HandoverReply,
    Promoted,
    Promotion,
    Rejoining,
    StandbyStatus,
    UsedIds,
)
from schemary.client.base import ApiClient
from schemary.client.errors import BadReply

_ROOT = "/api/v1/standby"
_NO_FEED = "The reply was cut short, or is not a Schemary's."
_decode_parts = msgspec.json.Decoder(FeedPart).decode_lines


class StandbyClient:
    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def status(self) -> StandbyStatus:
        return self._api.call("GET", _ROOT, StandbyStatus)

    def feed(self, request: FeedRequest) -> tuple[FeedHead, list[FeedPart]]:
        body = self._api.send("POST", f"{_ROOT}/feed", body=request, repeatable=True).body
        inflater = zlib.decompressobj(wbits=31)
        try:
            first, _, rest = inflater.decompress(body).partition(b"\n")
            head, parts = msgspec.json.decode(first, type=FeedHead), _decode_parts(rest)
        except (zlib.error, ValueError, RecursionError):
            raise BadReply(_NO_FEED) from None
        if not inflater.eof or inflater.unused_data:
            raise BadReply(_NO_FEED)
        if head.after != request.cursor or not (head.after or head.snapshot):
            raise BadReply("The reply is to another request. Check that no proxy caches the primary's replies.")
        return head, parts

    def hand_over(self, request: Handover) -> int:
        return self._api.call("POST", f"{_ROOT}/handover", HandoverReply, body=request, repeatable=True).offset

    def reserve(self, used: UsedIds) -> None:
        self._api.send("POST", f"{_ROOT}/used-ids", body=used, repeatable=True)

    def promote(self, request: Promotion) -> Promoted:
        return self._api.call("POST", f"{_ROOT}/promote", Promoted, body=request)

    def demote(self) -> None:
        self._api.send("POST", f"{_ROOT}/demote", repeatable=True)

    def differences(self) -> Differences:
        return self._api.call("GET", f"{_ROOT}/differences", Differences)

    def rejoin(self, token: str) -> None:
        self._api.send("POST", f"{_ROOT}/rejoin", body=Rejoining(token))
