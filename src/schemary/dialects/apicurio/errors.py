"""Apicurio's errors. Its Java clients pick an exception by the name."""

from schemary.api.apicurio import ProblemDetails, RuleViolationCause
from schemary.api.apicurio_v2 import Error
from schemary.errors import SchemaryError
from schemary.formats.errors import FormatError, InvalidSchema
from schemary.model.errors import InvalidSubject
from schemary.registry import errors
from schemary.registry.apicurio import errors as own
from schemary.web.errors import closest, status_of
from schemary.web.replies import Reply

NAMES: dict[type[SchemaryError], str] = {
    own.InvalidGroupId: "InvalidGroupId",
    own.InvalidArtifactId: "InvalidArtifactId",
    InvalidSubject: "InvalidArtifactId",
    own.InvalidArtifactType: "InvalidArtifactType",
    own.InvalidState: "InvalidArtifactState",
    own.RuleViolated: "RuleViolation",
    errors.Incompatible: "RuleViolation",
    FormatError: "UnprocessableSchema",
    errors.SubjectNotFound: "ArtifactNotFound",
    errors.VersionNotFound: "VersionNotFound",
    errors.Referenced: "ReferenceExists",
}
_BY_STATUS = {
    400: "BadRequest",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    405: "NotAllowed",
    409: "Conflict",
}


def problem(error: SchemaryError) -> ProblemDetails:
    # Apicurio has no 422.
    status = 409 if isinstance(error, own.RuleViolated) else 400 if status_of(error) == 422 else status_of(error)
    if isinstance(error, own.Missing | own.Taken):
        name = error.thing + ("NotFound" if isinstance(error, own.Missing) else "AlreadyExists")
    else:
        name = closest(NAMES, error) or _BY_STATUS.get(status, "Registry")
    causes = [RuleViolationCause(*cause) for cause in _causes(error)]
    title = f"Invalid schema: {error}" if isinstance(error, InvalidSchema) and not causes else str(error)
    return ProblemDetails(status, title, f"{name}Exception: {title}", f"{name}Exception", causes or None)


def render_v3(error: SchemaryError) -> Reply:
    body = problem(error)
    return Reply.json(body, status=body.status)


def render_v2(error: SchemaryError) -> Reply:
    body = problem(error)
    return Reply.json(Error(body.status, body.title, body.detail, body.name, body.causes), status=body.status)


def _causes(error: SchemaryError) -> list[own.Cause]:
    if isinstance(error, errors.Incompatible):
        return [own.Cause(f"{finding.description} {finding.advice}", finding.path or "/") for finding in error.findings]
    return list(error.causes) if isinstance(error, own.RuleViolated) else []
