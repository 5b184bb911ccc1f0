"""Confluent's error codes. The first three digits of each are its HTTP status."""

from collections.abc import Sequence

from schemary.api.confluent import MEDIA_TYPE, ErrorBody
from schemary.errors import SchemaryError
from schemary.formats.errors import FormatError, InvalidSchema, InvalidSeverity
from schemary.formats.findings import Finding, flattened, for_consumers_alone
from schemary.kms.errors import KmsError
from schemary.model.errors import InvalidRuleSet, InvalidSubject
from schemary.registry import errors
from schemary.registry.keys import errors as keys
from schemary.runtime.workers import TooCostly
from schemary.store.errors import Full, TooLarge
from schemary.web.errors import closest, status_of
from schemary.web.replies import Reply

CODES: dict[type[SchemaryError], int] = {
    errors.Forbidden: 40301,
    errors.SubjectNotFound: 40401,
    errors.VersionNotFound: 40402,
    errors.SchemaNotFound: 40403,
    errors.SubjectSoftDeleted: 40404,
    errors.SubjectNotSoftDeleted: 40405,
    errors.VersionSoftDeleted: 40406,
    errors.VersionNotSoftDeleted: 40407,
    errors.ConfigNotSet: 40408,
    errors.ModeNotSet: 40409,
    errors.AssociationNotFound: 40410,
    errors.ExporterNotFound: 40450,
    keys.KeyNotFound: 40470,
    keys.KeyNotSoftDeleted: 40471,
    keys.KekSoftDeleted: 40472,
    errors.Incompatible: 40901,
    errors.ResourceAssociated: 40903,
    errors.SubjectAssociated: 40904,
    errors.SubjectOwned: 40905,
    errors.AssociationNeedsVersion: 40907,
    errors.AssociationFrozen: 40908,
    errors.InvalidExporterName: 40950,
    errors.InvalidExporterConfig: 40951,
    errors.InvalidExporterSubjects: 40952,
    errors.ExporterExists: 40960,
    errors.ExporterRunning: 40961,
    errors.ExporterStarting: 40962,
    errors.ExporterNotPaused: 40963,
    errors.TooManyExporters: 40964,
    keys.KeyExists: 40971,
    keys.TooManyKeys: 40972,
    FormatError: 42201,
    TooCostly: 42201,
    errors.InvalidVersion: 42202,
    errors.InvalidLevel: 42203,
    InvalidSeverity: 42203,
    errors.InvalidMode: 42204,
    errors.NotPermitted: 42205,
    errors.Referenced: 42206,
    InvalidSubject: 42208,
    TooLarge: 42209,
    InvalidRuleSet: 42210,
    errors.ContextNotEmpty: 42211,
    errors.InvalidAssociation: 42212,
    keys.InvalidKey: 42271,
    keys.KekHasDeks: 42272,
    Full: 50001,
    KmsError: 50070,
}


def error_body(error: SchemaryError) -> ErrorBody:
    return ErrorBody(closest(CODES, error) or status_of(error), message_of(error))


def render_error(error: SchemaryError) -> Reply:
    body = error_body(error)
    return Reply.json(body, MEDIA_TYPE, int(str(body.error_code)[:3]))


def message_of(error: SchemaryError) -> str:
    if isinstance(error, errors.Incompatible):
        details = ", ".join(messages(error.findings, error.level))
        fault = "Schema being registered is incompatible with an earlier schema"
        if error.is_lint:
            fault = "Schema being registered fails lint"
        elif for_consumers_alone(error.findings):
            fault = "Schema being registered is incompatible with a declared consumer"
        return f'{fault} for subject "{error.subject}", details: [{details}]'
    return f"Invalid schema: {error}" if isinstance(error, InvalidSchema) else str(error)


_FORWARD_TYPES = {
    "MESSAGE_ADDED": "MESSAGE_REMOVED",
    "ONEOF_FIELD_ADDED": "ONEOF_FIELD_REMOVED",
    "REQUIRED_FIELD_ADDED": "REQUIRED_FIELD_REMOVED",
    "REQUIRED_FIELD_REMOVED": "REQUIRED_FIELD_ADDED",
}
"""Confluent names a difference by the way from the writer to the reader, which under FORWARD undoes the edit."""


def _error_type(finding: Finding) -> str:
    return _FORWARD_TYPES.get(finding.kind, finding.kind) if finding.direction == "forward" else finding.kind


def messages(findings: Sequence[Finding], level: str) -> list[str]:
    """Findings in the shape of Confluent's messages, which tools pick apart."""
    if not findings:
        return []
    findings = flattened(findings)
    lines = [
        f"{{errorType:'{_error_type(f)}', description:'{f.description}', additionalInfo:'{f.advice}'}}"
        for f in findings
    ]
    versions = dict.fromkeys(finding.version for finding in findings if finding.version)
    return [*lines, *(f"{{oldSchemaVersion: {version}}}" for version in versions), f"{{compatibility: '{level}'}}"]
