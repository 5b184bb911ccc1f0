"""Searching subjects and fields, in Schemary's own API. Other registries answer `NotFound`."""

from msgspec.structs import asdict

from schemary.api.search import FieldQuery, FieldResults, SearchQuery, SearchResults
from schemary.client.base import ApiClient


class SearchClient:
    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def search(self, query: SearchQuery) -> SearchResults:
        return self._api.call("GET", "/api/v1/search", SearchResults, query=asdict(query))

    def fields(self, query: FieldQuery) -> FieldResults:
        encrypted = None if query.encrypted is None else str(query.encrypted).lower()
        return self._api.call(
            "GET", "/api/v1/search/fields", FieldResults, query=asdict(query) | {"encrypted": encrypted}
        )
