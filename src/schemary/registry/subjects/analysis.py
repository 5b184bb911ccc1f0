"""Parsing and comparing on behalf of a transaction: on the event loop if that is quick, else in a worker process."""

from collections.abc import Callable, Sequence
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
from schemary.registry.engine.transaction import Transaction
from schemary.runtime.cache import IDLE_SECONDS, SizedCache
from schemary.runtime.workers import TooCostly

T = TypeVar("T")


class Printed(NamedTuple):
    text: str
    problem: InvalidSchema | None
    """Why it cannot be registered anew, though it can be understood and so looked up."""


_printed: SizedCache[tuple[bytes, bool], Printed] = SizedCache(32_000_000, seconds=IDLE_SECONDS)
_rendered: SizedCache[tuple[bytes, str], str] = SizedCache(32_000_000, seconds=IDLE_SECONDS)
_identities: SizedCache[tuple[bytes, str], bytes] = SizedCache(200_000)


def printed(tx: Transaction, source: Source, *, normalize: bool) -> Printed:
    key = source.key, normalize
    if known := _printed.get(key):
        return known
    result = tx.compute(("print", key), _print, source, normalize, costly=is_costly(source))
    return _printed.put(key, result, len(result.text) + 300)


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
    if unknown := [source for source in sources if known[source.key] is None]:
        keys = tuple(source.key for source in unknown)
        digests = tx.compute((name, keys), _identify, unknown, form, costly=is_costly(*unknown))
        for key, digest in zip(keys, digests, strict=True):
            known[key] = _identities.put((key, name), digest, 1)
    return [known[source.key] or b"" for source in sources]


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
) -> Comparison:
    key: tuple[object, ...]
    key = candidate.key, *[(number, source.key) for number, source in history], level, validate, lenient, explain
    with_examples, own = explain, None
    if severities:
        key, own = (*key, *severities.items()), dict(severities)
        with_examples = explain or (bool(history) and can_raise_warnings(severities, candidate.format))
    costly = key not in tx.results and (with_examples or is_costly(candidate, *[source for _, source in history]))
    try:
        return tx.compute(key, _compare, candidate, history, level, validate, lenient, explain, own, costly=costly)
    except TooCostly as error:
        if not history or not LEVELS[level].directions:
            raise
        return undecided(error, level, history[-1][0])


def _print(source: Source, normalize: bool) -> Printed:
    problem = None
    try:
        schema = source.validate()
    except InvalidSchema as error:
        problem = InvalidSchema(*error.args)
        try:
            schema = source.parse()
        except InvalidSchema:
            raise error from None
    return Printed(schema.normalized() if normalize else schema.text, problem)


def _call(source: Source, method: str, arguments: tuple[Any, ...]) -> Any:
    return getattr(source.parse(), method)(*arguments)


def _identify(sources: Sequence[Source], form: Callable[[Source], str]) -> list[bytes]:
    digests = []
    for source in sources:
        try:
            identity = form(source)
        except InvalidSchema:
            # An import can bring text that only another product's parser took.
            identity = source.text
        digests.append(blake2b(f"{source.format} {identity}".encode(), digest_size=16).digest())
    return digests


def _stored(number: int, source: Source) -> Schema:
    try:
        return source.parse()
    except InvalidSchema as error:
        raise InvalidSchema(f"version {number} cannot be parsed, so nothing can be compared with it: {error}") from None


def _compare(
    candidate: Source,
    history: Sequence[tuple[int, Source]],
    level: str,
    validate: bool,
    lenient: bool,
    explain: bool,
    severities: Severities | None,
) -> Comparison:
    schema = candidate.validate() if validate else candidate.parse()
    earlier = [(number, _stored(number, source)) for number, source in history]
    if earlier and not (schema.plain and all(version.plain for _, version in earlier)):
        effort.unbounded()
    result = judge(schema, earlier, level, lenient=lenient, explain=explain, severities=severities or NO_SEVERITIES)
    return reported(result, candidate, explain=explain) if result.findings or result.warnings else result
