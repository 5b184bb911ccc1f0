"""From a `--store` URL to a store that is not yet open."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from schemary.runtime.extras import needs_extra
from schemary.store.errors import Unusable
from schemary.store.log import Store
from schemary.store.sqlite import SqliteStore

_FORMS = "sqlite:///PATH, postgresql://USER@HOST/DATABASE or kafka://HOST:PORT/TOPIC"


def store_at(url: str) -> Store:
    scheme, separator, _ = url.partition("://")
    if not separator or scheme.lower() not in _SCHEMES:
        # The URL may hold a password, so it is not repeated.
        raise Unusable(f"A store's URL must look like {_FORMS}.")
    return _SCHEMES[scheme.lower()](url)


def _sqlite(url: str) -> Store:
    """`sqlite:///a/b` and `sqlite:////a/b` are absolute; `sqlite:///b.db` and `sqlite:///./a/b` are relative."""
    path = unquote(url.partition("://")[2])
    bare = path.removeprefix("/")
    if bare in ("", "/", ":memory:") or "\0" in path or "?" in url:
        raise Unusable("A SQLite store's URL names a file and takes no settings, as in sqlite:///var/lib/schemary.db.")
    if "/" not in bare or bare.startswith(("/", "./", "../", "~/")):
        path = bare
    return SqliteStore(Path(path).expanduser() if path.startswith("~/") else Path(path))


def _postgres(url: str) -> Store:
    with needs_extra("postgres"):
        from schemary.store.postgres.store import PostgresStore
    return PostgresStore(url)


def _kafka(url: str) -> Store:
    with needs_extra("kafka"):
        from schemary.store.kafka.store import KafkaStore
    return KafkaStore(url)


_SCHEMES: dict[str, Callable[[str], Store]] = {
    "sqlite": _sqlite,
    "postgresql": _postgres,
    "postgres": _postgres,
    "kafka": _kafka,
}
