"""The cluster as clients see it: one port of ours for each broker."""

import asyncio
import logging
import struct
from collections.abc import Callable, Coroutine, Sequence
from contextlib import closing, suppress
from functools import partial
from random import sample
from typing import Any

from schemary.gateway.proxy.listeners import Listeners
from schemary.gateway.proxy.streams import Stream, connect
from schemary.gateway.settings import Address, CannotStart, GatewaySettings

log = logging.getLogger(__name__)

ServeBroker = Callable[[int | None, Stream], Coroutine[Any, Any, None]]
"""Takes the ID of the broker whose port the client called, or None for the bootstrap port."""

METADATA_VERSION = 4
_USUAL_IDS = range(4)
_STAND_IN_SECONDS = 5
_ASK_FOR_BROKERS = struct.pack(">ihhih8si?", 23, 3, METADATA_VERSION, 0, 8, b"schemary", 0, False)


class Brokers:
    def __init__(self, settings: GatewaySettings, serve: ServeBroker) -> None:
        self._settings, self._serve = settings, serve
        self.host = settings.host_for_clients()
        self._listeners = Listeners(settings)
        self._upstream_tls = settings.upstream_tls and settings.upstream_tls.context()
        self._addresses: dict[int, Address] = {}
        self._opened: set[int | None] = set()
        self._opening = asyncio.Lock()
        self._stand_ins: dict[int, list[Stream]] = {}

    async def open(self, broker: int | None) -> None:
        async with self._opening:
            if broker in self._opened:
                return
            settings = self._settings
            port = settings.listen.port if broker is None else settings.port_of(broker)
            address = Address(settings.listen.host, port)
            hint = "" if broker is None else f" Give broker {broker} another port with --broker-port {broker}=PORT."
            if port > 65535:
                raise CannotStart(f"There is no port {port}.{hint}")
            try:
                await self._listeners.open(address, partial(self._serve, broker))
                self._opened.add(broker)
            except OSError as error:
                raise CannotStart(f"Cannot listen on {address}: {error.strerror or error}.{hint}") from error

    async def open_blind(self) -> None:
        """For a cluster that does not list its brokers to us.

        After our restart, Java clients call only the brokers' ports, never the bootstrap one. A single open port lets
        them ask for metadata, which opens the rest.
        """
        for broker in _USUAL_IDS:
            with suppress(CannotStart):
                await self.open(broker)

    async def advertise(self, broker: int, address: Address) -> Address:
        """Note where a broker is, and return the address of ours that now leads to it."""
        if broker < 0:
            return address  # An error's placeholder.
        if self._addresses.get(broker) != address:
            await self.open(broker)
            self._addresses[broker] = address
            log.info("Port %d leads to broker %d at %s", self._settings.port_of(broker), broker, address)
            for stand_in in self._stand_ins.pop(broker, ()):
                stand_in.close()
        return Address(self.host, self._settings.port_of(broker))

    async def connect(self, broker: int | None) -> Stream:
        if broker in self._addresses:
            return await connect([self._addresses[broker]], self._upstream_tls)
        known = [address for address in self._addresses.values() if address not in self._settings.upstream]
        stream = await connect([*_shuffled(self._settings.upstream), *_shuffled(known)], self._upstream_tls)
        if broker is not None:
            # A client has outlived our restart. Any broker can answer the Metadata request that it will soon send,
            # which tells us the right address; then this connection is closed and the client makes a new one.
            others = [other for other in self._stand_ins.get(broker, ()) if not other.transport.is_closing()]
            self._stand_ins[broker] = [*others, stream]
            # That request may go to another worker instead.
            asyncio.get_running_loop().call_later(_STAND_IN_SECONDS, stream.close)
        return stream

    async def ask_for_brokers(self) -> bytes | None:
        """The body of a Metadata reply, or None if the cluster hangs up, as one that wants SASL does."""
        with closing(await self.connect(None)) as stream:
            try:
                await stream.write(_ASK_FOR_BROKERS)
                return (await stream.read(int.from_bytes(await stream.read(4))))[4:]
            except ConnectionError:
                return None

    def any_known(self) -> bool:
        return bool(self._addresses)

    def close(self) -> None:
        self._listeners.close()


def _shuffled(addresses: Sequence[Address]) -> list[Address]:
    return sample(addresses, len(addresses))
