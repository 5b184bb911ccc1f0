"""The gateway between a client and a broker that exist only as bytes, with a registry that answers from memory."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from random import Random
from time import monotonic
from types import SimpleNamespace
from typing import Any

from kafka.protocol import admin, metadata, producer, sasl

from fuzz.target import FOLDERS, Target, seed_files
from schemary.api.confluent import SchemaReply
from schemary.api.topics import GatewayView
from schemary.contracts.enforcement.checker import RecordChecker
from schemary.contracts.enforcement.contract import Contract, Version
from schemary.formats.source import Source
from schemary.gateway.handlers.retries import AwaitedBatches
from schemary.gateway.proxy.identity import Identity
from schemary.gateway.proxy.relay import Relay
from schemary.gateway.proxy.streams import MemoryBudget
from schemary.gateway.proxy.wire import INT32, Malformed
from schemary.gateway.service import Gateway
from schemary.gateway.settings import Address
from schemary.gateway.validation.catalog import Entry
from schemary.gateway.validation.checkers import Checking
from schemary.gateway.validation.inspection import Inspector
from schemary.gateway.validation.policy import validations_by_topic
from schemary.gateway.validation.sightings import Sightings
from schemary.gateway.violations.dead_letters import DeadLetters
from schemary.gateway.violations.recorder import Recorder
from schemary.gateway.violations.tally import Tally
from schemary.kafka.settings import KafkaSettings
from schemary.records.framing import SchemaId, write_id
from schemary.records.record_schema import RecordSchema
from tests.support.kafka_wire import CODECS, batch, framed, produce_request
from tests.support.registry import InlineWorkers

_LIMIT = 1 << 20
_BETWEEN = b"====="
_PAYLOAD = {"schemary.value.payload.validation": "true"}
_VIEW = GatewayView(
    mode="compat",
    topics={"orders": _PAYLOAD, "trial": {**_PAYLOAD, "schemary.validation.action": "warn"}},
    enforced={},
)


class _Peer:
    """Sends its bytes, and then hangs up once the other direction has had its turn."""

    last_arrival, buffered = 0.0, 0

    def __init__(self, data: bytes, patience: int) -> None:
        self._data, self._patience = data, patience

    async def read_some(self, most: int) -> bytes:
        for _ in range(0 if self._data else self._patience):
            await asyncio.sleep(0)
        if not self._data:
            raise ConnectionResetError
        chunk, self._data = self._data[:most], self._data[most:]
        return chunk

    async def read(self, size: int) -> bytes:
        chunk = await self.read_some(size) if size else b""
        if len(chunk) < size:
            raise ConnectionResetError
        return chunk

    async def write(self, *pieces: bytes) -> None:
        b"".join(pieces)

    def hang_up(self) -> None:
        pass


class _Surroundings:
    """Stands in for the catalog, the policy, the brokers' ports and their ACLs."""

    view, validations = _VIEW, validations_by_topic(_VIEW)

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.entries: dict[Any, Entry] = {}
        self.checkers, self.workers = self, InlineWorkers()
        self.built: dict[tuple[RecordSchema, str | None], Checking] = {}
        self.records: list[bytes] = []
        for id, (format, folder) in enumerate(FOLDERS.items(), 1):
            text = seed_files(folder)[0].decode()
            schema = RecordSchema(SchemaReply(id=id, schema=text), Source(format, text))
            self.entries[id] = Entry(schema, {"orders-value": id, "trial-value": id}, monotonic())
            indexes = b"\0" if schema.messages else b""
            self.records.append(write_id(id) + indexes + schema.codec().encode(schema.schema.sample()))
        sightings, tally = Sightings(), Tally(None)
        recorder = Recorder(self, tally, DeadLetters(KafkaSettings("127.0.0.1:1"), tally))
        self.gateway: Any = SimpleNamespace(
            _brokers=self,
            _policy=self,
            _sightings=sightings,
            _inspector=Inspector(self, sightings, recorder),
            _awaited=AwaitedBatches(),
            _topics=None,
            _usage=None,
            _settings=SimpleNamespace(max_request_bytes=_LIMIT),
        )

    def cached(self, id: SchemaId) -> Entry | None:
        return self.entries.get(id.value)

    def enough_for_a_warning(self, topic: str, id: SchemaId, arrival: float) -> float:
        return arrival

    async def confirmed(self, id: SchemaId, since: float, *, wait: bool) -> Entry:
        return self.cached(id) or Entry(None, {}, since)

    async def of(self, schema: RecordSchema, message: str | None, subjects: tuple[str, ...]) -> Checking:
        if (schema, message) not in self.built:
            contract = Contract(Version(schema.source, None, None), enforced=False)
            self.built[schema, message] = Checking(contract, message, RecordChecker(contract, message))
        return self.built[schema, message]

    async def topics(self, request: object, names: Collection[str]) -> set[str]:
        return set(names)

    async def catch_up(self, since: float) -> None:
        pass

    async def advertise(self, broker: int, address: Address) -> Address:
        return Address("gateway", 9092)

    def relay(self, request: bytes, reply: bytes) -> None:
        """The reply gets the request's correlation ID, or it would nearly always be dropped unread."""
        client, broker = _Peer(framed(request), 4), _Peer(framed(request[4:8] + reply), 2)
        identity = Identity(None)
        handlers = Gateway._handlers(self.gateway, client, identity, Address("client", 1))
        handlers["Produce"].__self__._access = self
        relay = Relay(client, broker, identity, handlers, MemoryBudget(_LIMIT), _LIMIT)
        with suppress(ConnectionError, Malformed):
            self.loop.run_until_complete(relay.run())


def frames() -> Target:
    """A request and its reply, for each API that the gateway reads."""
    world = _Surroundings()

    def run(data: bytes) -> None:
        request, _, reply = data.partition(_BETWEEN)
        world.relay(request, reply)

    batches = {("orders", 0): batch(*world.records[:1]), ("orders", 1): batch(b"bad"), ("other", 0): b""}
    exchanges = [(produce_request(batches, version=version), producer.ProduceResponse) for version in (3, 8, 9, 12)]
    for module, name, versions in (
        (sasl, "SaslAuthenticate", (0, 2)),
        (metadata, "ApiVersions", (0, 3)),
        (metadata, "Metadata", (0, 4, 12)),
        (metadata, "FindCoordinator", (1, 4)),
        (admin, "DescribeCluster", (1,)),
        (admin, "CreateTopics", (2, 7)),
        (admin, "DeleteTopics", (1, 6)),
        (admin, "DescribeConfigs", (1, 4)),
        (admin, "AlterConfigs", (0, 2)),
        (admin, "IncrementalAlterConfigs", (0, 1)),
    ):
        request, reply = getattr(module, f"{name}Request"), getattr(module, f"{name}Response")
        exchanges += [(_filled(request, version), reply) for version in versions]
    seeds = [_frame(request) + _BETWEEN + _reply(reply, request) for request, reply in exchanges]
    return Target(run, [*seeds, b"\0\x11\0\0\0\0\0\1\0\0\0\5PLAIN" + _BETWEEN + bytes(6)])


def batches() -> Target:
    """One batch, behind a byte that picks the topic. Its length is mended, as a wrong one is refused at once."""
    world = _Surroundings()

    def run(data: bytes) -> None:
        topic, body = ("orders", "trial")[int.from_bytes(data[:1]) % 2], data[1:]
        body = body[:8] + INT32.pack(len(body) - 12) + body[12:]
        world.relay(_frame(produce_request({(topic, 0): body})), bytes(6))

    def mutate(data: bytes, chance: Random) -> bytes | None:
        """A sound batch around a record whose framing is not."""
        if chance.random() < 0.7:
            return None
        record = chance.choice(world.records)
        framing = chance.choice((record[:5], b"\0" * 4 + record[:5], b"\1" + bytes(16), b""))
        framing += bytes(chance.choices((0, 1, 2, 10, 0x80, 0xFF), k=chance.randrange(5)))
        names = ("__value_schema_id", "apicurio.value.globalId", "apicurio.value.contentId", "apicurio.protobuf.type")
        values = (framing, record[4:5].rjust(8, b"\0"), b"Order", None)
        headers = [(name, chance.choice(values)) for name in chance.sample(names, chance.randrange(3))]
        value = framing + record[chance.randrange(5, 7) :]
        return data[:1] + batch(record, value, headers=headers, codec=chance.choice([*CODECS, *["none"] * 8]))

    seeds = [bytes([n]) + batch(*world.records, None, codec=codec) for codec in CODECS for n in range(2)]
    return Target(run, seeds, mutate)


def _filled(message_class: Any, version: int) -> Any:
    """A message with one element in each list of structures, naming a validated topic and one of our settings."""
    values: dict[str, Any] = {}
    for name, field in message_class.fields.items():
        if not field.for_version_q(version):
            continue
        if field.is_struct_array():
            values[name] = [_filled(field.data_class, version)]
        elif name in ("name", "resource_name", "value", "host"):
            values[name] = next(iter(_PAYLOAD)) if "value" in message_class.fields else "orders"
    with suppress(KeyError):
        values["resource_type"] = message_class.fields["resource_type"] and 2
    return message_class(**values, version=version)


def _frame(request: Any) -> bytes:
    request.with_header(correlation_id=1, client_id="fuzz")
    return bytes(request.encode(header=True))


def _reply(reply_class: Any, request: Any) -> bytes:
    version = request.version
    tags = b"\0" if reply_class.flexible_version_q(version) and reply_class.API_KEY != 18 else b""
    return tags + bytes(_filled(reply_class, version).encode(version=version))
