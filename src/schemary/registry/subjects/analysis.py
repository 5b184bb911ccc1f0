"""Parsing and comparing on behalf of a transaction: on the event loop if that is quick, else in a worker process."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, TypeVar

from schemary.formats import effort
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison
from schemary.formats.levels import LEVELS, NO_SEVERITIES, judge, undecided
from schemary.formats.reporting import reported
from schemary.formats.schema import Schema
from schemary.formats.severities import Severities, can_raise_warnings
from schemary.formats.source import Source, is_costly
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.cache import IDLE_SECONDS, SizedCache
from schemary.runtime.workers import TooCostly

T = TypeVar("T")

JOB_CHARACTERS = 1_000_000
"""A history is read in batches of this size, each well within a worker's time limit."""
VERSION_CHARACTERS = 1000
"""What a version weighs besides its text."""


class Stripped(NamedTuple):
    """Of a Protobuf descriptor with custom options."""

    text: str
    """Without them, as Confluent would store it."""
    digest: str
    """Of the whole schema."""


class Printed(NamedTuple):
    text: str
    problem: InvalidSchema | None
    """Why it cannot be registered anew, though it can be understood and so looked up."""
    stripped: Stripped | None = None

    @property
    def size(self) -> int:
        return len(self.text) + (len(self.stripped.text) if self.stripped else 0) + 300


_printed: SizedCache[tuple[bytes, bool], Printed] = SizedCache(32_000_000, seconds=IDLE_SECONDS)
_rendered: SizedCache[tuple[bytes, str], str] = SizedCache(32_000_000, seconds=IDLE_SECONDS)
_identities: SizedCache[tuple[bytes, str], bytes] = SizedCache(200_000)


def weight(source: Source) -> int:
    return source.size + VERSION_CHARACTERS


def batches(items: Iterable[T], weigh: Callable[[T], int]) -> list[list[T]]:
    """The items in order, cut into jobs. One that is heavier than `JOB_CHARACTERS` is a job of its own."""
    result: list[list[T]] = []
    room = 0
    for item in items:
        size = weigh(item)
        if size > room:
            result.append([])
            room = JOB_CHARACTERS
        result[-1].append(item)
        room -= size
    return result


def shared(tx: Transaction, source: Source) -> Source:
    """One object for all the equal sources of a request's attempts, since it holds the parsed schema."""
    # Most requests have only one, which then need not be hashed.
    known: Source = tx.results.setdefault("first source", source)
    if not (known is source or known.is_same(source)):
        known = tx.results.setdefault(source.key, source)
    return known


def printed(tx: Transaction, source: Source, *, normalize: bool, earlier: Source | None = None) -> Printed:
    key = source.key, normalize
    if known := _printed.get(key):
        return known
    result = tx.compute(("print", key), _print, source, normalize, earlier, costly=is_costly(source))
    return _printed.put(key, result, result.size)


def ask(tx: Transaction, source: Source, method: Callable[..., T], *arguments: Any) -> T:
    """Call a method of `Schema`, such as `Schema.render`, on the parsed source."""
    key = method.__name__, source.key, repr(arguments)
    result: T = tx.compute(key, _call, source, method.__name__, arguments, costly=is_costly(source))
    return result


def rendered(tx: Transaction, source: Source, style: str) -> str:
    """Remembered, since Protobuf clients ask for the `serialized` style in every request."""
    if known := _rendered.get((source.key, style)):
        return known
    text = ask(tx, source, Schema.render, style)
    return _rendered.put((source.key, style), text, len(text) + len(style) + 300)


def lookup_form(source: Source) -> str:
    return source.parse().identity()


def normal_form(source: Source) -> str:
    return source.parse().normalized()


def identities(tx: Transaction, sources: Sequence[Source], form: Callable[[Source], str] = lookup_form) -> list[bytes]:
    """For each source, a digest of its `form`: by default, equal for those that a lookup takes to be one."""
    name = form.__name__
    known = {source.key: _identities.get((source.key, name)) for source in sources}
    for batch in batches((source for source in sources if known[source.key] is None), weight):
        keys = tuple(source.key for source in batch)
        digests = tx.compute((name, keys), _identify, batch, form, costly=is_costly(*batch))
        for key, digest in zip(keys, digests, strict=True):
            known[key] = _identities.put((key, name), digest, 1)
    return [known[source.key] or b"" for source in sources]


def version_identities(
    tx: Transaction,
    versions: Sequence[Version],
    read: Callable[[Version], Source],
    form: Callable[[Source], str] = lookup_form,
) -> list[bytes]:
    """Like `identities`. Only the versions whose summaries lack the digest are `read`."""
    known = [version.summary.digest(form.__name__) if version.summary else None for version in versions]
    unknown = [read(version) for version, digest in zip(versions, known, strict=True) if digest is None]
    others = iter(identities(tx, unknown, form))
    return [digest or next(others) for digest in known]


def digest_of(source: Source, form: Callable[[Source], str]) -> bytes:
    try:
        identity = form(source)
    except InvalidSchema:
        # An import can bring text that only another product's parser took.
        identity = source.text
    return blake2b(f"{source.format} {identity}".encode(), digest_size=16).digest()


def compared(
    tx: Transaction,
    candidate: Source,
    history: Sequence[tuple[int, Source]],
    level: str,
    *,
    validate: bool,
    lenient: bool,
    explain: bool,
    severities: Severities = NO_SEVERITIES,
    retired: Sequence[tuple[int, Source]] = (),
) -> Comparison:
    terms: list[object] = [shared(tx, candidate), level, validate, lenient, explain, len(history)]
    with_examples, own = explain, None
    sources = [candidate]
    for number, source in (*history, *retired):
        terms += number, source.key
        sources.append(source)
    if severities:
        terms += severities.items()
        own = dict(severities)
        with_examples = explain or (bool(history) and can_raise_warnings(severities, candidate.format))
    key = tuple(terms)
    costly = key not in tx.results and (with_examples or is_costly(*sources))
    try:
        return tx.compute(
            key, _compare, candidate, history, retired, level, validate, lenient, explain, own, costly=costly
        )
    except TooCostly as error:
        if not history or not LEVELS[level].directions:
            raise
        return undecided(error, level, history[-1][0])


def _print(source: Source, normalize: bool, earlier: Source | None) -> Printed:
    problem = None
    try:
        schema = source.validate(earlier)
    except InvalidSchema as error:
        problem = InvalidSchema(*error.args)
        try:
            schema = source.parse()
        except InvalidSchema:
            raise error from None
    stripped = None
    if bare := schema.stripped():
        digest = blake2b(schema.normalized().encode(), digest_size=16).hexdigest()
        stripped = Stripped(bare.normalized() if normalize else bare.text, digest)
    return Printed(schema.normalized() if normalize else schema.text, problem, stripped)


def _call(source: Source, method: str, arguments: tuple[Any, ...]) -> Any:
    return getattr(source.parse(), method)(*arguments)


def _identify(sources: Sequence[Source], form: Callable[[Source], str]) -> list[bytes]:
    return [digest_of(source, form) for source in sources]


def candidate_schema(candidate: Source, latest: Source | None, *, validate: bool) -> Schema:
    """For a job that goes on to read `latest`. Parsing that first lets the candidate share what did not change."""
    if not validate:
        return candidate.parse()
    return candidate.validate(latest if latest and latest.is_readable(candidate.format) else None)


def stored(number: int, source: Source) -> Schema:
    try:
        return source.parse()
    except InvalidSchema as error:
        raise InvalidSchema(f"version {number} cannot be parsed, so nothing can be compared with it: {error}") from None


def _compare(
    candidate: Source,
    history: Sequence[tuple[int, Source]],
    retired: Sequence[tuple[int, Source]],
    level: str,
    validate: bool,
    lenient: bool,
    explain: bool,
    severities: Severities | None,
) -> Comparison:
    schema = candidate_schema(candidate, history[-1][1] if history else None, validate=validate)
    earlier = [(number, stored(number, source)) for number, source in history]
    former = [(n, source.parse()) for n, source in retired if source.is_readable(candidate.format)] if retired else []
    for _, version in earlier + former:
        if not (schema.plain and version.plain):
            effort.unbounded()
    result = judge(
        schema, earlier, level, lenient=lenient, explain=explain, severities=severities or NO_SEVERITIES, retired=former
    )
    return reported(result, candidate, explain=explain) if result.findings or result.warnings else result
