"""From the forms New subject and Update schema to what is registered."""

from contextlib import suppress

from msgspec.structs import replace

from schemary.api.confluent import SchemaReply, SchemaRequest
from schemary.client.errors import Denied, NotFound
from schemary.client.registry import RegistryClient
from schemary.console.forms.contracts import metadata_from, rules_from
from schemary.console.forms.fields import Fields, as_sent
from schemary.console.rendering.json_layout import laid_out
from schemary.model.contracts import (
    VERSION_PROPERTY,
    Metadata,
    Reference,
    RuleSet,
    property_of,
    rules_in,
    with_version,
    without_version,
)
from schemary.web.errors import BadRequest
from schemary.web.request import as_integer


def candidate_from(form: Fields, base: SchemaReply | None) -> SchemaRequest:
    """All that the form shows. `base` is the version that it was filled from."""
    form.required("schema", "A schema")
    text = form.exact("schema").removeprefix("\ufeff")
    if base and base.schema and text == as_sent(laid_out(base.schema)):
        # A document is stored as it is given, so the form's own indenting would make it a new one.
        text = base.schema
    references = tuple(_reference(*map(str.strip, row)) for row in form.rows("ref_name", "ref_subject", "ref_version"))
    metadata, rule_set = (base.metadata, base.rule_set) if base else (None, None)
    return SchemaRequest(
        text,
        (base.schema_type or "AVRO") if base else form.text("format", "AVRO"),
        references or None,
        metadata_from(form, "metadata", metadata) if "metadata" in form else metadata,
        rules_from(form, "rules", rule_set) if "rules" in form else rule_set,
        id=form.integer("import_id"),
        version=form.integer("import_version"),
    )


def as_successor(candidate: SchemaRequest, latest: SchemaReply, number: int) -> SchemaRequest:
    """A registry fills in what a request leaves out from the latest version, so an emptied editor has to be said."""
    metadata, rule_set = candidate.metadata, candidate.rule_set
    if property_of(latest.metadata, VERSION_PROPERTY):
        metadata = with_version(metadata, candidate.version or number)
    elif metadata is None and latest.metadata:
        metadata = Metadata()
    return replace(candidate, metadata=metadata, rule_set=rule_set or (latest.rule_set and RuleSet()))


def twin_of(registry: RegistryClient, subject: str, candidate: SchemaRequest) -> SchemaReply | None:
    """The live version that has the candidate's schema, metadata and rules, though perhaps other references."""
    with suppress(NotFound, Denied):
        found = registry.lookup(subject, candidate)
        same_metadata = without_version(found.metadata) == without_version(candidate.metadata)
        if same_metadata and rules_in(found.rule_set) == rules_in(candidate.rule_set):
            return found
    return None


def _reference(name: str, subject: str, version: str) -> Reference:
    if not (name and subject and (number := as_integer(version))):
        raise BadRequest("Each reference needs a name, a subject and a version number.")
    return Reference(name, subject, number)
