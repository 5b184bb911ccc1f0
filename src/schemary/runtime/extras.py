"""Optional dependencies, and what to say when one is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from schemary.errors import SchemaryError


class MissingExtra(SchemaryError):
    pass


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of code that needs an extra, such as `postgres` or `kafka`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs Schemary's '{extra}' extra ({error.name} is not installed). "
            f"In Schemary's source folder, run: pip install '.[{extra}]'"
        ) from error
