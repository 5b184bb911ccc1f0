"""The console's table of pages. Matching is on the raw path, since subjects contain `%2F`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import unquote

from starlette.responses import Response

from schemary.console.request import PageRequest
from schemary.console.urls import ROOT
from schemary.web.errors import NoRoute

Handler = Callable[[PageRequest], Response]


class Redirect(Exception):
    """Raised below a handler to send the browser to another page."""

    def __init__(self, location: str) -> None:
        self.location = location


class Page(NamedTuple):
    method: str
    segments: list[str]
    handler: Handler
    public: bool


class Pages(list[Page]):
    """Handlers run in threads, so they may block. A path's `{connection}` is looked up and needs the grant to view."""

    def get(self, path: str, *, public: bool = False) -> Callable[[Handler], Handler]:
        return self._adder("GET", path, public=public)

    def post(self, path: str, *, public: bool = False) -> Callable[[Handler], Handler]:
        return self._adder("POST", path, public=public)

    def _adder(self, method: str, path: str, *, public: bool) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(Page(method, path.strip("/").split("/"), handler, public))
            return handler

        return add


def match(pages: Iterable[Page], method: str, raw_path: str) -> tuple[Page, dict[str, str]]:
    given = [unquote(part.removesuffix(";")) for part in raw_path.removeprefix(ROOT).strip("/").split("/")]
    for page in pages:
        if page.method == method and len(page.segments) == len(given):
            pairs = list(zip(page.segments, given, strict=True))
            if all(wanted == part or (wanted.startswith("{") and part) for wanted, part in pairs):
                return page, {wanted[1:-1]: part for wanted, part in pairs if wanted.startswith("{")}
    raise NoRoute("There is no such page.")
