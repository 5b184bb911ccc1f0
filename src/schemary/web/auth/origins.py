"""Keeps web pages of other origins out, whether they post across sites or point their own name at this address."""

from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from schemary.runtime.loopback import is_loopback
from schemary.web.errors import ForeignRequest


class Origins:
    def __init__(self, listen_host: str, allowed_hosts: Iterable[str], public_url: str | None) -> None:
        self._hosts = {_host_name(host) for host in allowed_hosts}
        # Beyond loopback there is no telling which names are ours, unless they are listed.
        self._any_host = "*" in self._hosts or not (self._hosts or is_loopback(listen_host))
        self._public = urlsplit(public_url.lower()) if public_url else None
        if self._public:
            self._hosts.add(self._public.hostname or "")
        self._passed: set[bytes | None] = {None}

    def check(self, headers: Mapping[bytes, bytes]) -> None:
        host = headers.get(b"host")
        if host not in self._passed:
            self._check_host(host or b"")
        if b"origin" in headers:
            self._check_origin(headers[b"origin"].decode("latin-1").lower(), (host or b"").decode("latin-1").lower())

    def _check_host(self, header: bytes) -> None:
        name = _host_name(header.decode("latin-1"))
        if not (self._any_host or name in self._hosts or name == "localhost" or _is_address(name)):
            raise ForeignRequest(f"This registry does not answer to the name '{name}'. Add it with --allowed-hosts.")
        if len(self._passed) < 100:
            self._passed.add(header)

    def _check_origin(self, origin: str, host: str) -> None:
        public = self._public and f"{self._public.scheme}://{self._public.netloc}"
        if origin not in (f"http://{host}", f"https://{host}", public):
            raise ForeignRequest(
                f"A page from {origin} may not use this registry. If that is its own address, set --public-url."
            )


def _host_name(authority: str) -> str:
    return (authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]).lower()


def _is_address(name: str) -> bool:
    """No other site can have a bare address as its name."""
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
