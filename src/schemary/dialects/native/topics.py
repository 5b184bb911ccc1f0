"""`/api/v1/topics`, `/api/v1/sightings`, `/api/v1/violations` and `/api/v1/gateway`."""

from schemary.api.telemetry import Receipt
from schemary.api.topics import GatewayUpdate, SchemaRules, SettingsChange, Sighting, SightingReport, TopicSettings
from schemary.api.violations import Violation, ViolationReport
from schemary.model import names
from schemary.registry.engine.transaction import Transaction
from schemary.registry.topics import settings, sightings, violations
from schemary.web.request import Request
from schemary.web.routes import Routes, on_admin, on_registry, on_results, on_subject

routes = Routes()

_SIGHTINGS_QUERY = {"topic": str, "id": int, "context": str}


@routes.add("GET", "/topics", on_results("describe_configs"), reply=list[TopicSettings])
def list_topics(tx: Transaction, request: Request) -> list[TopicSettings]:
    """List the Kafka topics that have validation settings."""
    return [TopicSettings(topic.name, topic.settings) for topic in settings.listed(tx)]


@routes.add("GET", "/topics/{topic}", on_subject("describe_configs"), reply=TopicSettings)
def get_topic(tx: Transaction, request: Request) -> TopicSettings:
    """Get the validation settings that are set on a topic."""
    topic = request.params["topic"]
    return TopicSettings(topic, settings.settings_of(tx, topic))


@routes.add("PATCH", "/topics/{topic}", on_subject("alter_configs"), body=SettingsChange, reply=TopicSettings)
def change_topic(tx: Transaction, request: Request) -> TopicSettings:
    """Change a topic's validation settings. Null removes one."""
    topic, body = request.params["topic"], request.json(SettingsChange)
    return TopicSettings(topic, settings.change(tx, topic, body.settings, replace=body.replace))


@routes.add("DELETE", "/topics/{topic}", on_subject("alter_configs"))
def forget_topic(tx: Transaction, request: Request) -> None:
    """Drop the settings, sightings and violations of a topic that no longer exists."""
    settings.forget(tx, request.params["topic"])


@routes.add("GET", "/topics/{topic}/rules", on_subject("describe_configs"), reply=list[SchemaRules])
def list_rules(tx: Transaction, request: Request) -> list[SchemaRules]:
    """List the rules and constraints of a topic's schemas, and whether gateways enforce each."""
    return settings.rules_of(tx, request.params["topic"])


@routes.add("GET", "/topics/{topic}/violations", on_subject("describe_configs"), reply=list[Violation])
def list_violations(tx: Transaction, request: Request) -> list[Violation]:
    """List the counts of a topic's bad records, by client ID, principal and reason."""
    return violations.find(tx, request.params["topic"])


@routes.add("DELETE", "/topics/{topic}/violations", on_subject("alter_configs"))
def reset_violations(tx: Transaction, request: Request) -> None:
    """Erase the counts of a topic's bad records."""
    violations.reset(tx, request.params["topic"])


@routes.add("POST", "/violations", on_admin("write", "sightings"), body=ViolationReport, reply=Receipt)
def report_violations(tx: Transaction, request: Request) -> Receipt:
    """Report the bad records that a gateway has counted. A report that is sent again counts once."""
    return violations.record(tx, request.json(ViolationReport), settings.followed(tx.state))


@routes.add("GET", "/sightings", on_results("describe"), query=_SIGHTINGS_QUERY, reply=list[Sighting])
def list_sightings(tx: Transaction, request: Request) -> list[Sighting]:
    """List which schema IDs gateways have seen on which topics, and when."""
    id = request.integer("id", 0) if request.text("id") else None
    context = names.context_named(request.text("context")) if request.text("context") else None
    found = sightings.find(tx, topic=request.text("topic") or None, id=id, context=context)
    return [Sighting(row.topic, row.id, row.first_seen, row.last_seen, row.context) for row in found]


@routes.add("POST", "/sightings", on_admin("write", "sightings"), body=SightingReport)
def report_sightings(tx: Transaction, request: Request) -> None:
    """Report schema IDs seen on topics. Each pair is written at most once an hour."""
    report = request.json(SightingReport)
    sightings.record(tx, report.seen, names.context_named(report.context))


@routes.add("GET", "/gateway", on_registry("describe_configs"), query={"revision": str}, reply=GatewayUpdate)
def get_gateway_view(tx: Transaction, request: Request) -> GatewayUpdate:
    """Get all that a gateway needs to know which topics to validate."""
    return settings.gateway_update(tx.state, request.text("revision"))
