"""Delivers changes to webhooks: in order, at least once, and signed as the Standard Webhooks specification says."""

import asyncio
import base64
import hmac
import logging
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from schemary.errors import SchemaryError
from schemary.outgoing.errors import BadProxy, OutgoingError
from schemary.outgoing.http import Limits, fetch
from schemary.registry.audit import audit_log
from schemary.registry.audit.webhooks import MAX_WEBHOOKS, Delivery, Webhook, purpose
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.epochs import epoch_of
from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.vault import Vault, VaultError
from schemary.store.log import Position

log = logging.getLogger(__name__)

SEND_SECONDS = 10
CLAIM_SECONDS = 30
MAX_RETRY_SECONDS = 300
_LIMITS = Limits(SEND_SECONDS, SEND_SECONDS, SEND_SECONDS, reply_bytes=None)
_CHECKPOINT_AFTER_SKIPPED = 1000
"""Unwanted entries that are read again rather than have a write record that the webhook is past them."""

_ENTRIES_PER_ROUND = 2 * _CHECKPOINT_AFTER_SKIPPED


class WebhookSender:
    def __init__(self, node: Node, vault: Vault) -> None:
        self._node, self._vault, self._name = node, vault, secrets.token_hex(8)
        self._rounds: dict[str, asyncio.Task[None]] = {}
        self._idle_at: dict[Webhook, Position] = {}
        # The loop's own pool is small, so a few receivers that hang would fill it. A post that has timed out can
        # still be in its last read when its retry begins, hence two threads each.
        self._threads = ThreadPoolExecutor(2 * MAX_WEBHOOKS, "webhooks")

    async def run(self) -> None:
        """Until cancelled. Each webhook goes at its own pace, so one that hangs holds up no other."""
        replica = self._node.replica
        async with asyncio.TaskGroup() as group:
            while True:
                await asyncio.sleep(0.25)
                webhooks = replica.state.rows(Webhook)
                self._rounds = {name: task for name, task in self._rounds.items() if not task.done()}
                self._idle_at = {hook: at for hook, at in self._idle_at.items() if at == replica.position}
                for name, webhook in webhooks.items():
                    if name not in self._rounds and webhook not in self._idle_at:
                        self._rounds[name] = group.create_task(self._round(webhook))

    async def announce(self, entry: AuditEntry) -> None:
        """Send a standby's own entry, which no primary will. Its time stands for its ID, to be unlike the primary's."""

        async def send(webhook: Webhook) -> None:
            failures = 0
            while self._is_current(webhook) and (error := await self._send(webhook, entry.at, entry)):
                log.warning("Delivery to the webhook '%s' failed: %s", webhook.name, error)
                await asyncio.sleep(min(2**failures, MAX_RETRY_SECONDS))
                failures += 1

        webhooks = self._node.replica.state.rows(Webhook).values()
        await asyncio.gather(*(send(webhook) for webhook in webhooks if webhook.wants(entry)))

    async def retention(self, seconds: float) -> float:
        """For how long to keep audit entries: `seconds`, or longer while a webhook has yet to receive an older one."""
        state, oldest = self._node.replica.state, time.time()
        waiting = [(webhook, state.get(Delivery, name)) for name, webhook in state.rows(Webhook).items()]
        for webhook, delivery in waiting:
            if delivery and webhook not in self._idle_at:
                due, skipped, _ = await self._pending(webhook, delivery.offset)
                if due or skipped >= _ENTRIES_PER_ROUND:
                    # Where only unwanted entries were read, a wanted one may follow, of an unknown age.
                    oldest = min(oldest, due[0][1].at / 1000 if due else 0)
        return seconds + time.time() - oldest

    async def _round(self, webhook: Webhook) -> None:
        # With the store down there is nothing to do but try again.
        with suppress(SchemaryError):
            position, start = self._node.replica.position, self._node.replica.state.get(Delivery, webhook.name)
            if start is None or start.not_before > time.time() * 1000:
                return
            due, skipped, end = await self._pending(webhook, start.offset)
            if not due and skipped < _CHECKPOINT_AFTER_SKIPPED:
                self._idle_at[webhook] = position
                return
            claim = replace(start, holder=self._name, not_before=int((time.time() + CLAIM_SECONDS) * 1000))
            if await self._node.run(SERVER, partial(_compare_and_set, start, claim)):
                outcome = await self._deliver(webhook, claim, due, end)
                await self._node.retry(SERVER, partial(_compare_and_set, claim, outcome))

    async def _pending(self, webhook: Webhook, after: int) -> tuple[list[tuple[int, AuditEntry]], int, int]:
        """The next entries that the webhook wants, how many others lie among them, and the last offset of all."""
        due, skipped = [], 0
        async for offset, entry in audit_log.entries(self._node.replica.store, after=after, newest=False):
            after = offset
            if webhook.wants(entry):
                due.append((offset, entry))
            else:
                skipped += 1
            if len(due) + skipped >= _ENTRIES_PER_ROUND:
                break
        return due, skipped, after

    async def _deliver(
        self, webhook: Webhook, claim: Delivery, due: list[tuple[int, AuditEntry]], end: int
    ) -> Delivery:
        done = Delivery(webhook.name, claim.offset, failures=claim.failures, delivered_at=claim.delivered_at)
        for offset, entry in due:
            # Stop while there is still time to record the outcome, or another node would send the same entries.
            if time.time() + 2 * SEND_SECONDS > claim.not_before / 1000 or not self._is_current(webhook):
                return done
            if error := await self._send(webhook, offset, entry):
                log.warning("Delivery to the webhook '%s' failed: %s", webhook.name, error)
                retry_at = int((time.time() + min(2**done.failures, MAX_RETRY_SECONDS)) * 1000)
                return replace(done, not_before=retry_at, failures=done.failures + 1, last_error=error)
            done = Delivery(webhook.name, offset, delivered_at=int(time.time() * 1000))
        return Delivery(webhook.name, end, delivered_at=done.delivered_at)

    async def _send(self, webhook: Webhook, offset: int, entry: AuditEntry) -> str | None:
        """What went wrong, if anything."""
        try:
            url = self._vault.open(webhook.sealed_url, purpose(webhook.name))
            secret = self._vault.open(webhook.sealed_secret, purpose(webhook.name))
            body = msgspec.json.encode({"id": offset, **msgspec.to_builtins(entry)})
            # Another store reuses offsets, and a receiver drops a delivery whose ID it has seen.
            epoch = epoch_of(self._node.replica.state).name
            id = f"{offset}-{epoch}" if epoch else str(offset)
            posting = asyncio.wrap_future(self._threads.submit(_post, url, secret, id, body))
            return await asyncio.wait_for(posting, SEND_SECONDS)
        except (VaultError, BadProxy) as failure:
            return str(failure)
        except OutgoingError as failure:
            return f"It could not be reached ({failure})."
        except TimeoutError:
            return "It could not be reached (timed out)."

    def _is_current(self, webhook: Webhook) -> bool:
        return self._node.replica.state.get(Webhook, webhook.name) == webhook


def _compare_and_set(expected: Delivery, new: Delivery, tx: Transaction) -> bool:
    if tx.state.get(Delivery, expected.name) != expected:
        return False
    tx.put(new)
    return True


def _post(url: str, secret: str, id: str, body: bytes) -> str | None:
    """What went wrong, if anything. A redirect counts as a failure, and is never followed."""
    now = str(int(time.time()))
    signature = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), f"{id}.{now}.".encode() + body, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    status = fetch("POST", url, _LIMITS, headers, body).status
    return None if 200 <= status < 300 else f"It answered {status}."
