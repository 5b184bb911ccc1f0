"""One gateway process: the place where its parts are wired together."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial

from schemary.client.errors import Denied, NotFound, Unavailable, Unreachable
from schemary.client.topics import TopicsClient
from schemary.client.usage import UsageClient
from schemary.gateway import metrics
from schemary.gateway.handlers import addresses
from schemary.gateway.handlers.produce import Producing
from schemary.gateway.handlers.retries import AwaitedBatches
from schemary.gateway.handlers.topic_configs import TopicConfigs
from schemary.gateway.handlers.write_access import WriteAccess
from schemary.gateway.health import Pulse
from schemary.gateway.proxy.brokers import METADATA_VERSION, Brokers
from schemary.gateway.proxy.identity import Identity
from schemary.gateway.proxy.relay import Handler, Relay
from schemary.gateway.proxy.streams import MemoryBudget, Stream
from schemary.gateway.proxy.versions import api_versions
from schemary.gateway.proxy.wire import Malformed
from schemary.gateway.settings import Address, CannotStart, GatewaySettings
from schemary.gateway.usage.requests import ConnectionUsage
from schemary.gateway.usage.tracker import UsageTracker
from schemary.gateway.validation.catalog import Catalog
from schemary.gateway.validation.inspection import Inspector
from schemary.gateway.validation.policy import Policy
from schemary.gateway.validation.sightings import Sightings
from schemary.gateway.validation.topics_file import read_topics_file
from schemary.gateway.violations.dead_letters import DeadLetters
from schemary.gateway.violations.recorder import Recorder
from schemary.gateway.violations.secret_parts import SecretParts
from schemary.gateway.violations.tally import Tally

log = logging.getLogger(__name__)

_DISCOVERY_SECONDS = 10
_FIRST_CONTACT_SECONDS = 2
_LARGE_REQUESTS_AT_ONCE = 2


class Gateway:
    def __init__(self, settings: GatewaySettings) -> None:
        self._settings = settings
        self._registry = settings.registry.client()
        file, context, topics = settings.topics_file, settings.registry.context(), TopicsClient(self._registry)
        self._topics = None if file else topics
        self._policy = Policy(partial(read_topics_file, file) if file else topics.gateway_update, context)
        self._usage = None if file else UsageTracker(UsageClient(self._registry), context)
        self._sightings = Sightings(self._topics, context, self._usage.note_news if self._usage else None)
        self._catalog = Catalog(self._registry, self._policy)
        self._tally = Tally(self._topics)
        self._dead_letters = DeadLetters(settings.own_kafka(), self._tally, SecretParts(self._registry, self._policy))
        recorder = Recorder(self._policy, self._tally, self._dead_letters)
        self._inspector = Inspector(self._catalog, self._sightings, recorder)
        self._awaited = AwaitedBatches()
        self._has_reached_kafka = False
        self._brokers = Brokers(settings, self._serve)
        self._memory_budget = MemoryBudget(_LARGE_REQUESTS_AT_ONCE * settings.max_request_bytes)

    async def run(self, stop: asyncio.Event, pulse: Pulse, ready: Callable[[], object]) -> None:
        await self._meet_registry()
        with closing(self._brokers), closing(self._catalog.workers):
            for broker in self._settings.broker_ports:
                await self._brokers.open(broker)
            lists_brokers = await self._discover()
            await self._brokers.open(None)
            if not self._brokers.any_known():
                await self._brokers.open_blind()
            pulse.beat(self._obstacle())
            ready()
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._policy.follow()), group.create_task(self._sightings.keep_reporting())]
                tasks.append(group.create_task(pulse.keep_beating(self._obstacle)))
                tasks.append(group.create_task(self._tally.keep_reporting()))
                tasks.append(group.create_task(self._dead_letters.keep_sending()))
                if lists_brokers:
                    tasks.append(group.create_task(self._keep_discovering()))
                if self._usage:
                    tasks.append(group.create_task(self._usage.run(self._brokers if lists_brokers else None)))
                await stop.wait()
                for task in tasks:
                    task.cancel()
        await self._dead_letters.finish()
        await asyncio.gather(
            self._sightings.report(), self._tally.finish(), *([self._usage.finish()] if self._usage else [])
        )

    def _obstacle(self) -> str:
        """Why it is not ready. A later outage is no reason: it hits every gateway, and they serve what they can."""
        if self._policy.view is None:
            return "The gateway has yet to read the topics' settings from the registry."
        return "" if self._has_reached_kafka else "The gateway has yet to reach Kafka."

    async def _meet_registry(self) -> None:
        """A mistake in the settings stops the start. An outage does not."""
        try:
            await self._policy.load()
            if not self._topics:
                await asyncio.to_thread(self._registry.types)
        except (Unreachable, Unavailable) as error:
            log.warning("%s Until it answers, producers are told to try again.", error)
        except Denied as error:
            raise CannotStart(f"The registry refuses the gateway's credentials: {error}") from error
        except NotFound as error:
            if not self._topics:
                raise CannotStart("No schema registry answers at the path given in --registry.") from error
            raise CannotStart(
                "This registry does not keep topics' settings, as Schemary does. Give them with --topics-file."
            ) from error

    async def _discover(self) -> bool:
        """Open the brokers' ports before any client asks for them. False if the cluster first wants authentication."""
        try:
            async with asyncio.timeout(_DISCOVERY_SECONDS):
                body = await self._brokers.ask_for_brokers()
            self._has_reached_kafka = True
            if body is None:
                log.info(
                    "Kafka wants SASL or TLS before it lists its brokers, so their ports open as clients ask. "
                    "Unless a broker has an ID from 0 to 3, give --broker-port, or a restart strands Java clients"
                )
                return False
            await addresses.rewrite_metadata(self._brokers, METADATA_VERSION, body, flexible=False)
        except (OSError, Malformed) as error:
            log.warning("%s", str(error) or "Kafka did not list its brokers in time")
        return True

    async def _keep_discovering(self) -> None:
        while True:
            await asyncio.sleep(_DISCOVERY_SECONDS if self._has_reached_kafka else _FIRST_CONTACT_SECONDS)
            try:
                await self._discover()
            except CannotStart as error:
                log.error("%s", error)

    async def _serve(self, broker: int | None, client: Stream) -> None:
        peer = Address(*(client.transport.get_extra_info("peername") or ("unknown", 0))[:2])
        with closing(client), metrics.CONNECTIONS.track_inprogress():
            try:
                upstream = await self._brokers.connect(broker)
            except ConnectionError as error:
                log.warning("%s", error)
                return
            identity = Identity(client.transport.get_extra_info("peercert"))
            handlers, limit = self._handlers(client, identity, peer), self._settings.max_request_bytes
            try:
                with closing(upstream):
                    await Relay(client, upstream, identity, handlers, self._memory_budget, limit).run()
            except ConnectionError:
                pass  # One side has gone, which is how every connection ends.
            except Malformed as error:
                metrics.MALFORMED.inc()
                log.warning("Closed the connection from %s: %s", peer, error)
            except CannotStart as error:
                log.error("%s", error)
            except Exception:
                log.exception("Closed the connection from %s after an unexpected error in the gateway", peer)

    def _handlers(self, client: Stream, identity: Identity, peer: Address) -> dict[str, Handler]:
        brokers, policy = self._brokers, self._policy
        offered_keys: dict[int, int] = {}
        access = WriteAccess(offered_keys)
        configs = TopicConfigs(policy, self._sightings, self._registry if self._topics else None, access, peer.host)
        limit = self._settings.max_request_bytes
        usage = ConnectionUsage(self._usage, policy, offered_keys) if self._usage else None
        producing = Producing(
            brokers, policy, self._inspector, self._awaited, client, identity, access, usage, offered_keys, limit
        )
        handlers: dict[str, Handler] = {
            "ApiVersions": partial(api_versions, offered_keys),
            "SaslAuthenticate": identity.authenticate,
            "Produce": producing.handle,
            "ShareFetch": partial(addresses.share_fetch, brokers),
            "ShareAcknowledge": partial(addresses.share_acknowledge, brokers),
            "Metadata": partial(addresses.metadata, brokers),
            "FindCoordinator": partial(addresses.find_coordinator, brokers),
            "DescribeCluster": partial(addresses.describe_cluster, brokers),
            "CreateTopics": configs.create,
            "DeleteTopics": configs.delete,
            "DescribeConfigs": configs.describe,
            "AlterConfigs": partial(configs.alter, replace=True),
            "IncrementalAlterConfigs": partial(configs.alter, replace=False),
        }
        if usage:
            handlers["DeleteRecords"] = usage.delete_records
            handlers["DeleteTopics"] = partial(usage.delete_topics, configs.delete)
        return handlers
