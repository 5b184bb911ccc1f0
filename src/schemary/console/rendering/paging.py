"""One page of a long list."""

from typing import NamedTuple

PAGE = 50


class Paging(NamedTuple):
    total: int
    page: int
    pages: int
    rows: slice

    @classmethod
    def of(cls, total: int, asked: int | None, size: int = PAGE) -> "Paging":
        """A page past either end is the nearest that there is."""
        pages = max(1, -(-total // size))
        page = min(max(asked or 1, 1), pages)
        return cls(total, page, pages, slice((page - 1) * size, min(page * size, total)))
