"""Which proxy a request goes through, by HTTP_PROXY, HTTPS_PROXY and NO_PROXY."""

import os
import re
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import unquote

from schemary.outgoing.errors import BadProxy, BadUrl
from schemary.outgoing.messages import Origin, basic
from schemary.runtime.loopback import is_loopback

_PROXY = re.compile(r"(?:(\w+)://)?(?:(.*)@)?(.*)", re.DOTALL)
"""Credentials reach to the last `@`, so that a `/` or `#` in a password cannot make a part of it the host."""

_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5})")


class Proxy(NamedTuple):
    origin: Origin
    headers: Mapping[str, str]
    variable: str

    def __repr__(self) -> str:
        return f"the proxy {self.origin} in {self.variable}"


def proxy_for(origin: Origin) -> Proxy | None:
    variable, value = _variable(f"{origin.scheme}_proxy")
    if not value or _is_this_machine(origin.host):
        return None
    exceptions = _variable("no_proxy")[1].lower().replace(",", " ").split()
    if any(_covers(entry, origin) for entry in exceptions):
        return None
    return _parse(variable, value)


def _variable(name: str) -> tuple[str, str]:
    """The spelling that is set, and its value. Lower case wins, as in curl."""
    spelling = name if os.environ.get(name) else name.upper()
    return spelling, os.environ.get(spelling, "").strip()


def _parse(variable: str, value: str) -> Proxy:
    match = _PROXY.fullmatch(value)
    assert match
    scheme, credentials, address = match.groups("")
    try:
        origin = Origin.of(f"{scheme or 'http'}://{address}")
    except BadUrl:
        raise BadProxy(
            f"{variable} has to be http://[USER:PASSWORD@]HOST:PORT, or the same with https. "
            "To go without a proxy, add the host to NO_PROXY."
        ) from None
    user, _, password = credentials.partition(":")
    headers = {"proxy-authorization": basic(unquote(user), unquote(password))} if credentials else {}
    return Proxy(origin, headers, variable)


def _is_this_machine(host: str) -> bool:
    """To a proxy, these would mean its own machine."""
    if address := _address(host):
        return is_loopback(str(address)) or address.is_unspecified
    return is_loopback(host.rstrip(".").rpartition(".")[2])


def _covers(entry: str, origin: Origin) -> bool:
    """An entry is `*`, a domain with its subdomains, an address or a CIDR range, and may end in a port."""
    if with_port := _WITH_PORT.fullmatch(entry):
        if int(with_port[2]) != origin.port:
            return False
        entry = with_port[1]
    if entry == "*":
        return True
    if address := _address(origin.host):
        try:
            return address in ip_network(entry.strip("[]"), strict=False)
        except ValueError:
            return False
    domain = entry.removeprefix("*").strip(".")
    return f".{origin.host.rstrip('.')}".endswith(f".{domain}")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
