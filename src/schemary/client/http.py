"""A registry's hosts over HTTP: their addresses, credentials, and failover from one to the next."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote, urlsplit

from schemary.client.errors import BadReply, BadSettings, Unreachable
from schemary.client.tls import Tls
from schemary.outgoing.errors import BadProxy, BadUrl, NoReply, ReplyTooLarge
from schemary.outgoing.http import ConnectionPool, Limits
from schemary.outgoing.messages import Origin, Reply, Request, basic
from schemary.outgoing.retries import RetryPolicy

DEFAULT_PORT = 8081
CONNECT_TIMEOUT = 3.0
MAX_REPLY = 512 << 20
_TIMEOUTS_PER_REPLY = 4
_TRY_ANOTHER_HOST = (502, 503, 504)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_OWN_HEADERS = ("connection", "content-length", "transfer-encoding")


class Host:
    """One address: `[scheme://][user:password@]host[:port][/prefix]`."""

    def __init__(self, address: str, *, secure: bool) -> None:
        address = address.strip()
        bare = "://" not in address
        url = f"{'https' if secure else 'http'}://{address}" if bare else address
        try:
            self.origin = Origin.of(url, default_port=DEFAULT_PORT if bare else None)
        except BadUrl:
            shown = address.rpartition("@")[2]
            raise BadSettings(f"{shown!r} is not a registry's address; write HOST:PORT or an http(s) URL.") from None
        parts = urlsplit(url)
        self.prefix = quote(parts.path.rstrip("/"), safe="/%:")
        self.url = f"{self.origin}{self.prefix}"
        self.headers: dict[str, str] = {}
        if parts.username:
            self.headers["authorization"] = basic(unquote(parts.username), unquote(parts.password or ""))


class HttpTransport:
    def __init__(
        self,
        hosts: str | Sequence[str],
        *,
        user: str | None = None,
        password: str | None = None,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        tls: Tls | None = None,
        timeout: float = 30.0,
        reply_seconds: float | None = None,
        max_reply: int = MAX_REPLY,
        retry: RetryPolicy | None = None,
    ) -> None:
        """`hosts` is a list or a comma-separated text. With `tls`, an address with no scheme means https.

        A caller that keeps its own pace gives no `retry`, and gets a 429 or 503 at once.
        """
        addresses = hosts.split(",") if isinstance(hosts, str) else hosts
        self.hosts = [Host(address, secure=tls is not None) for address in addresses if address.strip()]
        if not self.hosts:
            raise BadSettings("No registry address was given.")
        self._headers = {name.lower(): value for name, value in (headers or {}).items()}
        if token:
            self._headers["authorization"] = f"Bearer {token}"
        elif user:
            self._headers["authorization"] = basic(user, password or "")
        _check_headers(self._headers)
        context = (tls or Tls()).context() if any(host.origin.secure for host in self.hosts) else None
        whole_reply = reply_seconds or _TIMEOUTS_PER_REPLY * timeout
        self._limits = Limits(min(CONNECT_TIMEOUT, timeout), timeout, whole_reply, max_reply)
        try:
            self._pools = [ConnectionPool(host.origin, self._limits, context) for host in self.hosts]
        except BadProxy as error:
            raise BadSettings(str(error)) from None
        self._retry = retry
        self._preferred = 0

    def send(self, request: Request) -> Reply:
        if self._retry is None:
            return self._send_to_any(request)
        return self._retry.run(lambda: self._send_to_any(request), repeatable=request.repeatable)

    def close(self) -> None:
        for pool in self._pools:
            pool.close()

    def _send_to_any(self, request: Request) -> Reply:
        """Try each host in turn, starting with the one that last answered."""
        failures: list[str] = []
        unavailable: Reply | None = None
        first = self._preferred
        for step in range(len(self.hosts)):
            index = (first + step) % len(self.hosts)
            host = self.hosts[index]
            try:
                reply = self._pools[index].send(self._addressed_to(host, request))
            except ReplyTooLarge:
                raise BadReply(f"The registry's reply is larger than {self._limits.reply_bytes:,} bytes.") from None
            except NoReply as error:
                if error.sent and not request.repeatable:
                    raise Unreachable(
                        f"{host.url} gave no answer ({error}), so the change may or may not have been made."
                    ) from error
                failures.append(f"{host.url} ({error})")
                continue
            if not (request.repeatable and reply.status in _TRY_ANOTHER_HOST):
                self._preferred = index
                return reply
            if unavailable is None or "retry-after" not in unavailable.headers:
                unavailable = reply
        if unavailable:
            return unavailable
        raise Unreachable(f"Cannot reach the registry at {' or '.join(failures)}.")

    def _addressed_to(self, host: Host, request: Request) -> Request:
        headers = {**host.headers, **request.headers, **self._headers}
        return Request(request.method, host.prefix + request.target, headers, request.body, request.repeatable)


def _check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or name in _OWN_HEADERS:
            raise BadSettings(f"{name!r} cannot be the name of a custom header.")
        if not _HEADER_VALUE.fullmatch(value):
            raise BadSettings(f"The {name} header may hold only printable ASCII.")
