"""A registry's verdict on a file, shown with the lines of the files that the user has."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from schemary.api.confluent import SchemaRequest, Verdict
from schemary.cli import report
from schemary.cli.edits import Report
from schemary.client.errors import NotFound, Refused, Unavailable
from schemary.client.registry import RegistryClient
from schemary.errors import SchemaryError
from schemary.formats.findings import Finding, Position, flattened
from schemary.offline import checking
from schemary.offline.detection import is_idl
from schemary.offline.loader import Loader


def before_registering(
    client: RegistryClient, subject: str, request: SchemaRequest, *, normalize: bool, required: bool
) -> Verdict:
    """What the registry would say. Unless it is `required`, a registry that will not say has nothing against it."""
    try:
        verdict = client.check(subject, request, normalize=normalize, explain=True)
        if verdict.is_compatible and verdict.warnings:
            with suppress(NotFound):
                client.lookup(subject, request, normalize=normalize)
                # The subject has it already, so registering it changes nothing.
                verdict.warnings = []
    except Refused as error:
        if required or isinstance(error, Unavailable):
            raise
        return Verdict(is_compatible=True)
    return verdict


def require_warnings_known(verdict: Verdict) -> None:
    if verdict.is_compatible and verdict.warnings is None:
        raise SchemaryError("This registry reports no warnings, so --fail-on-warning cannot tell if there are any.")


def show(verdict: Verdict, file: str, *, err: bool = False) -> None:
    report.show([Report(file, verdict.findings or (), verdict.warnings or (), file=file)], err=err)


def place(
    client: RegistryClient, subject: str, request: SchemaRequest, file: str, type: str | None, verdict: Verdict
) -> None:
    """Move the findings to where the user wrote what they are about."""
    if is_idl(Path(file), type):
        from schemary.cli.registry.idl import restate

        restate(verdict)
    else:
        _place_in_imports(client, subject, request, file, verdict)


def _place_in_imports(
    client: RegistryClient, subject: str, request: SchemaRequest, file: str, verdict: Verdict
) -> None:
    """The registry has a reference only as it printed it, so the lines come from comparing the files here as well.

    A finding that this does not reproduce keeps the reference's name, and its line in the registered text.
    """
    findings = flattened([*(verdict.findings or ()), *(verdict.warnings or ())])
    imported = [finding for finding in findings if finding.position and finding.position.file and finding.version]
    if not imported:
        return
    with suppress(SchemaryError):
        candidate = checking.read(Loader(type=request.schema_type), Path(file), request.schema)
        for number in {finding.version for finding in imported if finding.version}:
            earlier = client.source(replace(client.version(subject, number), subject=subject))
            positions = _positions(checking.Version("", earlier, {}), candidate)
            for finding in imported:
                if finding.version == number:
                    finding.position = positions.get(_key(finding), finding.position)


def _positions(earlier: checking.Version, candidate: checking.Version) -> dict[tuple[str, ...], Position | None]:
    local = checking.verdict_on_files([earlier, candidate], "FULL", lenient=False, severities={})
    return {_key(finding): finding.position for finding in flattened([*local.findings, *local.warnings])}


def _key(finding: Finding) -> tuple[str, ...]:
    return finding.kind, finding.path, finding.direction
