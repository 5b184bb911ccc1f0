"""What a primary serves to its standby, and the operations on a standby."""

from contextlib import suppress

from schemary.api.standby import (
    Differences,
    FeedRequest,
    Handover,
    HandoverReply,
    Promoted,
    Promotion,
    Rejoining,
    StandbyStatus,
    UsedIds,
)
from schemary.registry.admin.backups import require_whole
from schemary.registry.engine.standby import standby_of
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict
from schemary.registry.standby import feed, roles
from schemary.store.errors import Full
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes, on_admin

routes = Routes()

_GZIP = "application/gzip"
_READ, _ALTER = on_admin("read", "standby"), on_admin("alter", "standby")


@routes.add("GET", "/standby", SIGNED_IN, reply=StandbyStatus, freshness="none")
async def status(tx: Transaction, request: Request) -> StandbyStatus:
    """Get whether this registry is a primary or a standby, and a standby's lag."""
    # Confirmed here instead of by the route, so that it also answers during the first copy.
    await request.node.replica.confirm()
    return request.services.standby.status()


@routes.add("POST", "/standby/feed", _READ, body=FeedRequest, reply=bytes)
async def get_feed(tx: Transaction, request: Request) -> Reply:
    """Get every row and audit entry after a cursor, waiting up to a second for one."""
    asked, replica = request.json(FeedRequest), request.node.replica
    keys, verified = None, True
    if asked.cursor:
        await feed.wait_for_news(replica, asked.cursor)
        _READ.require(Transaction(replica.state, await request.authenticate()))
    require_whole(replica.state)
    if (standby := standby_of(replica.state)) and standby.phase != "demoted":
        raise Conflict(f"That registry is itself a standby. Follow its primary, {standby.primary}.")
    if asked.cursor:
        try:
            keys, verified = await feed.changed_since(replica, asked.cursor, strict=asked.strict)
        except feed.Diverged as error:
            return Reply(feed.diverged_feed(asked.cursor, error), _GZIP)
    feed.require_same_key(request.services.vault, asked.key_proof)
    if keys is None:
        with suppress(Full):
            await request.decide(tx, lambda tx: tx.audit("standby.snapshot"))
    after = asked.cursor.audit_offset if asked.cursor else -1
    is_current = asked.cursor and replica.position.offset == asked.cursor.offset
    if is_current or not asked.audit:
        after = replica.position.offset
    return Reply(b"", _GZIP, chunks=feed.feed(replica, asked.cursor, keys, audit_after=after, verified=verified))


@routes.add("POST", "/standby/handover", _ALTER, body=Handover, reply=HandoverReply)
async def hand_over(tx: Transaction, request: Request) -> HandoverReply:
    """Stop taking changes for good, because the standby with this cursor takes over."""
    body, replica = request.json(Handover), request.node.replica
    await feed.changed_since(replica, body.cursor, strict=True)
    await request.decide(tx, lambda tx: roles.hand_over(tx, body))
    return HandoverReply(replica.position.offset)


@routes.add("POST", "/standby/used-ids", _ALTER, body=UsedIds)
def reserve_ids(tx: Transaction, request: Request) -> None:
    """Raise the ID counters past those of a registry that is about to rejoin."""
    roles.reserve(tx, request.json(UsedIds))


@routes.add("POST", "/standby/promote", _ALTER, body=Promotion, reply=Promoted)
async def promote(tx: Transaction, request: Request) -> Promoted:
    """Make this standby a primary."""
    return await request.services.standby.promote(tx, request.json(Promotion))


@routes.add("POST", "/standby/demote", _ALTER)
async def demote(tx: Transaction, request: Request) -> None:
    """Stop taking changes, as the first step of rejoining. The server needs `--standby-of`."""
    await request.services.standby.demote(tx)


@routes.add("GET", "/standby/differences", _READ, reply=Differences)
async def differences(tx: Transaction, request: Request) -> Differences:
    """List what this registry holds and its primary does not."""
    return await request.services.standby.differences()


@routes.add("POST", "/standby/rejoin", _ALTER, body=Rejoining)
async def rejoin(tx: Transaction, request: Request) -> None:
    """Drop the listed differences and follow the primary. Take a backup first."""
    await request.services.standby.rejoin(tx, request.json(Rejoining).token)
