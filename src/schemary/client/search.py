"""Searching subjects, in Schemary's own API. Other registries answer `NotFound`."""

from msgspec.structs import asdict

from schemary.api.search import SearchQuery, SearchResults
from schemary.client.caller import Caller


class SearchClient:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def search(self, query: SearchQuery) -> SearchResults:
        return self._caller.call("GET", "/api/v1/search", SearchResults, query=asdict(query))
