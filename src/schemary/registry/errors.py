"""Every way in which the registry refuses. Each dialect maps these to its own codes in one table."""

from schemary.errors import SchemaryError
from schemary.formats.findings import Finding, for_consumers_alone
from schemary.model.errors import Invalid
from schemary.model.refusals import RULE_KINDS


class NotFound(SchemaryError):
    pass


class Conflict(SchemaryError):
    """The request clashes with what the registry holds."""


class Forbidden(SchemaryError):
    pass


class NotReady(SchemaryError):
    """This node cannot tell what is current. Trying again, or another node, may work."""


class InvalidVersion(Invalid):
    pass


class InvalidLevel(Invalid):
    pass


class InvalidMode(Invalid):
    pass


class InvalidAssociation(Invalid):
    pass


class InvalidAcl(Invalid):
    pass


class SubjectNotFound(NotFound):
    def __init__(self, subject: str) -> None:
        super().__init__(f"Subject '{subject}' not found.")


class VersionNotFound(NotFound):
    def __init__(self, version: int | str) -> None:
        super().__init__(f"Version {version} not found.")


class SchemaNotFound(NotFound):
    def __init__(self, identifier: int | str | None = None) -> None:
        super().__init__("Schema not found" if identifier is None else f"Schema {identifier} not found")


class SubjectSoftDeleted(NotFound):
    def __init__(self, subject: str) -> None:
        # rpk goes on to a permanent delete only if this text holds "Subject" and "not found".
        super().__init__(
            f"Subject '{subject}' was soft deleted, so it is not found among the live subjects. "
            "Set permanent=true to delete permanently"
        )


class VersionSoftDeleted(NotFound):
    def __init__(self, subject: str, version: int) -> None:
        # rpk goes on to a permanent delete only if this text holds "was soft deleted".
        super().__init__(
            f"Subject '{subject}' Version {version} was soft deleted. Set permanent=true to delete permanently"
        )


class SubjectNotSoftDeleted(Conflict):
    def __init__(self, subject: str) -> None:
        super().__init__(f"Subject '{subject}' was not deleted first before being permanently deleted")


class VersionNotSoftDeleted(Conflict):
    def __init__(self, subject: str, version: int) -> None:
        super().__init__(
            f"Subject '{subject}' Version {version} was not deleted first before being permanently deleted"
        )


class ConfigNotSet(NotFound):
    def __init__(self, subject: str) -> None:
        super().__init__(f"Subject '{subject}' does not have subject-level compatibility configured")


class ModeNotSet(NotFound):
    def __init__(self, subject: str) -> None:
        super().__init__(f"Subject '{subject}' does not have subject-level mode configured")


class AssociationNotFound(NotFound):
    pass


class Incompatible(Conflict):
    def __init__(self, subject: str, level: str, findings: list[Finding]) -> None:
        reasons = " ".join(f"{finding.message} {finding.hint}" for finding in findings)
        self.is_lint = bool(findings) and all(finding.lint for finding in findings)
        fault = "fails lint in" if self.is_lint else f"is not {level} compatible with"
        if for_consumers_alone(findings):
            fault = "breaks a declared consumer of"
        elif findings and all(finding.kind in RULE_KINDS for finding in findings):
            fault = "breaks the data contract of"
        super().__init__(f"The schema {fault} subject '{subject}': {reasons}")
        self.subject, self.level, self.findings = subject, level, findings


class NotPermitted(Conflict):
    """A mode or a policy forbids the change, or it would give an ID or version a second meaning."""


class Referenced(Conflict):
    pass


class ContextNotEmpty(Conflict):
    pass


class ResourceAssociated(Conflict):
    pass


class SubjectAssociated(Conflict):
    pass


class SubjectOwned(Conflict):
    """A strong association owns the subject."""


class AssociationNeedsVersion(Conflict):
    pass


class AssociationFrozen(Conflict):
    pass


class ExporterNotFound(NotFound):
    pass


class InvalidExporterName(Invalid):
    pass


class InvalidExporterConfig(Invalid):
    pass


class InvalidExporterSubjects(Invalid):
    pass


class ExporterExists(Conflict):
    pass


class ExporterRunning(Conflict):
    pass


class ExporterStarting(Conflict):
    pass


class ExporterNotPaused(Conflict):
    pass


class TooManyExporters(Conflict):
    pass
