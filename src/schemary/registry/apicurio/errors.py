"""The refusals that are particular to artifacts."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from schemary.formats.errors import InvalidSchema
from schemary.model.errors import Invalid
from schemary.registry.errors import Conflict, NotFound

Thing = Literal["Group", "Artifact", "Version", "Content", "Rule", "Branch", "Comment"]


class Missing(NotFound):
    def __init__(self, thing: Thing, which: str) -> None:
        super().__init__(f"No {thing.lower()} {which} was found.")
        self.thing = thing


class Taken(Conflict):
    def __init__(self, thing: Thing, which: str) -> None:
        super().__init__(f"The {thing.lower()} {which} already exists.")
        self.thing = thing


class InvalidGroupId(Invalid):
    pass


class InvalidArtifactId(Invalid):
    pass


class InvalidArtifactType(Invalid):
    pass


class InvalidState(Invalid):
    pass


class InvalidArchive(Invalid):
    pass


class Cause(NamedTuple):
    description: str
    context: str = ""


class RuleViolated(InvalidSchema):
    """To the dialects that have no such rule, the schema is simply not valid here."""

    def __init__(self, rule: str, causes: Sequence[Cause]) -> None:
        super().__init__(f"The {rule} rule is violated: {' '.join(cause.description for cause in causes)}")
        self.causes = causes
