"""What an AsyncAPI document says of how messages travel: servers, security, bindings and addresses."""

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.refusals import Refusals
from schemary.formats.documents.apidoc.sameness import same
from schemary.formats.documents.apidoc.servers import Address, addresses, unserved
from schemary.formats.documents.asyncapi.channels import Channel, setting
from schemary.formats.findings import Direction

_CREDENTIALS = ("type", "name", "in", "scheme", "flows", "openIdConnectUrl", "scopes")


class Transport:
    def __init__(self, refusals: Refusals, direction: Direction) -> None:
        self._refuse, self._direction = refusals, direction

    def channel(self, taken: Channel, sent: Channel) -> None:
        what = f"the channel {sent.address}"
        offered, used = _servers(taken.cursor), _servers(sent.cursor)
        if offered or self._direction == "backward":
            for address in unserved(offered, used, self._direction):
                self._refuse.add("server", used[address], address=str(address), what=what)
        for address in offered.keys() & used.keys():
            self.connection(offered[address], used[address], f"the server {address}")
        self.unchanged("bindings", taken.cursor, sent.cursor, what)
        for one, other in zip(taken.parameters, sent.parameters, strict=True):
            allowed, possible = (each.at("enum").value or each.at("schema", "enum").value for each in (one, other))
            narrowed = isinstance(allowed, list) and not (
                isinstance(possible, list) and all(each in allowed for each in possible)
            )
            retyped = (
                not (allowed or possible)
                and one.at("schema").value not in (None, {"type": "string"})
                and not same(one.at("schema"), other.at("schema"))
            )
            if narrowed or retyped or one.text("location") != other.text("location"):
                self._refuse.add("setting", one, other, label="CHANNEL_PARAMETER", key="parameters", what=what)

    def connection(self, taken: Cursor, sent: Cursor, what: str) -> None:
        """A server or an operation."""
        self.unchanged("bindings", taken, sent, what)
        needed, held = _security(taken), _security(sent)
        if needed and not (held and all(any(_same_credentials(one, other) for other in needed) for one in held)):
            self._refuse.add(
                "setting",
                *(setting(each, "security") for each in (taken, sent)),
                label="SECURITY",
                key="security",
                what=what,
            )

    def unchanged(self, key: str, taken: Cursor, sent: Cursor, what: str, label: str = "") -> None:
        one, other = setting(taken, key), setting(sent, key)
        if not same(one, other):
            self._refuse.add(
                "setting", one.followed(), other.followed(), label=label or key.upper(), key=key, what=what
            )


def _servers(channel: Cursor) -> dict[Address, Cursor]:
    everywhere = channel.document.at("servers")
    named = [
        everywhere.at(each.value) if isinstance(each.value, str) else each for each in channel.at("servers").elements()
    ]
    found: dict[Address, Cursor] = {}
    for server in named or [each for _, each in everywhere.entries()]:
        place = (server.text("url") or server.text("host") + server.text("pathname")).rpartition("://")[2]
        found |= dict.fromkeys(addresses(f"{server.text('protocol')}://{place}", server), server)
    return found


def _security(holder: Cursor) -> list[list[tuple[Cursor, list[str]]]]:
    """Alternatives, each a list of schemes with their scopes. Version 2 names them, and version 3 holds them."""
    schemes = holder.document.at("components", "securitySchemes")
    return [
        [(each, [])]
        if each.text("type")
        else [(schemes.at(name), sorted(scopes.words())) for name, scopes in each.entries()]
        for each in setting(holder, "security").followed().elements()
    ]


def _same_credentials(one: list[tuple[Cursor, list[str]]], other: list[tuple[Cursor, list[str]]]) -> bool:
    return len(one) == len(other) and all(
        scopes == needed and all(same(first.at(key), second.at(key)) for key in _CREDENTIALS)
        for (first, scopes), (second, needed) in zip(one, other, strict=True)
    )
