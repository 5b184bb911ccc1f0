"""A registry's verdict on a candidate, with findings even where that registry gives none."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from schemary.api.confluent import SchemaRequest, Verdict
from schemary.client.errors import NotFound, Refused
from schemary.client.registry import RegistryClient
from schemary.console.request import PageRequest
from schemary.errors import SchemaryError
from schemary.formats.findings import Finding
from schemary.formats.levels import LEVELS, baselines
from schemary.formats.source import Source
from schemary.model import names
from schemary.registry.subjects import analysis

_COMPARED_AT_ONCE = 25
_NOTHING_TO_COMPARE = (40401, 40402)


def source_of(request: PageRequest, context: str, candidate: SchemaRequest) -> Source:
    references = request.registry.reference_sources(candidate.references or (), context=context)
    return Source(candidate.schema_type or "AVRO", candidate.schema or "", references)


def verdict_on(request: PageRequest, subject: str, candidate: SchemaRequest, level: str | None) -> Verdict:
    """Whether it is compatible is always the registry's own word."""
    try:
        verdict = _asked(request.registry, subject, candidate)
    except NotFound as error:
        if error.code not in _NOTHING_TO_COMPARE:
            raise
        return Verdict(is_compatible=True)
    if not (verdict.is_compatible or verdict.findings) and level in LEVELS:
        with suppress(SchemaryError):
            verdict.findings = _our_findings(request, subject, candidate, level)
    return verdict


def warnings_on(request: PageRequest, subject: str, candidate: SchemaRequest) -> list[Finding]:
    """For a schema that is about to be registered. If the registry will not check it, registering says why."""
    with suppress(Refused):
        return request.registry.check(subject, candidate, explain=True).warnings or []
    return []


def _asked(client: RegistryClient, subject: str, candidate: SchemaRequest) -> Verdict:
    try:
        return client.check(subject, candidate, explain=True)
    except Refused as error:
        if error.code not in (404, 405):
            raise
        # A registry that lacks the route for all versions.
        return client.check(subject, candidate, "latest")


def _our_findings(request: PageRequest, subject: str, candidate: SchemaRequest, level: str) -> list[Finding]:
    client, source = request.registry, source_of(request, names.context_of(subject), candidate)
    numbers = baselines(sorted(client.versions(subject)), level)
    # That registry has refused it, so what LENIENT would pass here is of no use.
    compared = partial(analysis.compared, validate=False, lenient=False, explain=True)

    def against(some: Sequence[int]) -> list[Finding]:
        history = [(number, client.source(client.version(subject, number))) for number in some]
        return request.decide(lambda tx: compared(tx, source, history, level)).findings

    # Each version is a request, so older ones are fetched only while the refusal is unexplained.
    for end in range(len(numbers), 0, -_COMPARED_AT_ONCE):
        if findings := against(numbers[max(0, end - _COMPARED_AT_ONCE) : end]):
            return [replace(finding, passes_if_lenient=False) for finding in findings]
    return []
