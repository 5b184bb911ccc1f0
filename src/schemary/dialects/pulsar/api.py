"""The whole dialect, and its errors."""

from schemary.api.pulsar import BASE, ErrorBody, InvalidName, InvalidPolicy
from schemary.dialects.pulsar import policies, schemas
from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidSchema
from schemary.model.errors import InvalidSubject
from schemary.registry.pulsar.declarations import FORMATS
from schemary.registry.pulsar.schemas import MeansNoSchema, Refused
from schemary.registry.topics.sightings import SeenOnTopics
from schemary.web.errors import closest, status_of
from schemary.web.replies import Reply
from schemary.web.routes import Api

STATUSES: dict[type[SchemaryError], int] = {
    InvalidPolicy: 400,
    MeansNoSchema: 406,
    InvalidName: 412,
    InvalidSubject: 412,
}
_WORDING: dict[type[SchemaryError], str] = {
    InvalidSchema: "Invalid schema: {}",
    SeenOnTopics: "{} In Pulsar's API, where force only means permanent, add evenIfSeen=true (--even-if-seen).",
}


def render_error(error: SchemaryError) -> Reply:
    body = ErrorBody((closest(_WORDING, error) or "{}").format(error))
    if isinstance(error, Refused):
        reasons = " ".join(f"{finding.description} {finding.advice}" for finding in error.findings)
        body = ErrorBody(f"Incompatible schema under the strategy {error.level}: {reasons}", error.findings)
    return Reply.json(body, status=closest(STATUSES, error) or status_of(error))


PULSAR = Api("Pulsar", [BASE], [*schemas.routes, *policies.routes], render_error, formats=FORMATS)
