"""Where a request comes from, when a reverse proxy may be in between."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network
from typing import NamedTuple

FORWARDED_FOR = b"x-forwarded-for"


class Client(NamedTuple):
    host: str
    """The address that ACLs and the audit log go by."""
    port: int = 0
    """Of the TCP connection, or 0 if there is none to tell this request by."""
    forwarded_for: str = ""
    """The X-Forwarded-For header, whoever sent it. It only tells the clients of one proxy apart, and grants nothing."""

    @property
    def last_hop(self) -> str:
        """A proxy appends the address that it saw, so a client behind it cannot choose this one."""
        return _address(self.forwarded_for.rpartition(",")[2][:100]) or ""


class TrustedProxies:
    def __init__(self, ranges: Iterable[str]) -> None:
        self._networks = [ip_network(text) for text in ranges]
        self._trusts = lru_cache(4096)(self._is_listed)

    def client_of(self, peer: str, headers: Iterable[tuple[bytes, bytes]]) -> str:
        """The nearest address that is not a trusted proxy's. What lies to its left, the client wrote itself."""
        hops = b",".join(value for name, value in headers if name == FORWARDED_FOR).decode("latin-1")
        client = peer
        for hop in reversed(hops.split(",")):
            address = _address(hop[:100]) if self._trusts(client) else None
            if address is None:
                break
            client = address
        return client

    def _is_listed(self, host: str) -> bool:
        address = ip_address(host)
        return any(address in network for network in self._networks)


@lru_cache(4096)
def _address(hop: str) -> str | None:
    """In the spelling that ACLs use. Some proxies add a port."""
    text = hop.strip()
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        # An IPv6 zone is free text, which must not reach the logs.
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return str((isinstance(address, IPv6Address) and address.ipv4_mapped) or address)
