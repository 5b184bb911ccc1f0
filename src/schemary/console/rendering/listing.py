"""A searched page of a list that is already in memory."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from schemary.console.forms.fields import Fields
from schemary.console.rendering.paging import Paging

T = TypeVar("T")


class Listing(NamedTuple, Generic[T]):
    rows: Sequence[T]
    paging: Paging
    """Of those that match the search."""
    search: str


def listing(items: Sequence[T], query: Fields, words: Callable[[T], str]) -> Listing[T]:
    """By the query's `q` and `page`."""
    search = query.text("q")
    found = [item for item in items if search.casefold() in words(item).casefold()]
    paging = Paging.of(len(found), query.integer("page"))
    return Listing(found[paging.rows], paging, search)
