"""Fills an empty store with the sample schemas, and what a team would have set up around them."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from schemary.api.confluent import SchemaReply
from schemary.api.consumers import ReaderRequest
from schemary.model.connections import LOCAL
from schemary.model.contracts import Metadata, Reference
from schemary.records.record_schema import RecordSchema
from schemary.registry.consumers import declaring
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.node import Node
from schemary.registry.engine.schema_rows import LATEST
from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring import alerts, connections
from schemary.registry.monitoring.connections import Connection, Endpoint
from schemary.registry.security import acls, roles
from schemary.registry.subjects import configuring, deleting, queries
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.subjects.references import source_of
from schemary.registry.subjects.registering import register
from schemary.registry.topics import settings as topic_settings
from schemary.registry.topics import sightings
from schemary.runtime.extras import MissingExtra, needs_extra

log = logging.getLogger(__name__)

_DEMO = Caller("demo", "127.0.0.1", unrestricted=True)
_ROLES = {"checkout": ("WRITE", "orders-"), "payments": ("WRITE", "payments-"), "analytics": ("READ", "page-views-")}
_VALIDATION = {
    "orders": {"redpanda.key.schema.id.validation": "true", "schemary.value.payload.validation": "true"},
    "payments": {"redpanda.value.schema.id.validation": "true", "schemary.validation.action": "warn"},
}


class _Consumer(Struct, forbid_unknown_fields=True):
    owner: str
    schema: dict[str, Any]


class _Sample(Struct, forbid_unknown_fields=True):
    subject: str
    format: str
    versions: list[str | dict[str, Any]]
    references: dict[str, str] = {}
    metadata: Metadata | None = None
    level: str | None = None
    consumers: dict[str, _Consumer] = {}
    deleted: bool = False


@asynccontextmanager
async def stocked(node: Node) -> AsyncIterator[None]:
    """The sample topics last until this is left."""
    for sample in msgspec.yaml.decode(Path(__file__).with_name("schemas.yaml").read_bytes(), type=list[_Sample]):
        await node.retry(_DEMO, partial(_add, sample))
    await node.run(_DEMO, _set_up)
    async with AsyncExitStack() as stack:
        try:
            with needs_extra("kafka"):
                from schemary.server.demo import cluster, usage
        except MissingExtra as error:
            log.info("The demo has no topics. %s", error)
        else:
            schemas = await node.run(_DEMO, partial(_record_schemas, cluster.SUBJECTS))
            brokers = stack.enter_context(cluster.running(schemas))
            await node.run(_DEMO, partial(_connect, brokers))
            await stack.enter_async_context(usage.scanned(node, brokers, schemas))
        yield


def _add(sample: _Sample, tx: Transaction) -> None:
    if sample.level:
        configuring.update_config(tx, sample.subject, {"compatibility_level": sample.level})
    references = tuple(
        Reference(name, subject, queries.version(tx, subject, LATEST).number)
        for name, subject in sample.references.items()
    )
    for version in sample.versions:
        register(tx, sample.subject, Proposal(_text(version), sample.format, references, sample.metadata), upload=True)
    for name, consumer in sample.consumers.items():
        reader = ReaderRequest(_text(consumer.schema), sample.format, references, group=name, owner=consumer.owner)
        declaring.declare(tx, sample.subject, name, reader)
    if sample.deleted:
        deleting.delete_subject(tx, sample.subject, permanent=False)


def _text(schema: str | dict[str, Any]) -> str:
    return schema if isinstance(schema, str) else msgspec.json.format(msgspec.json.encode(schema)).decode()


def _set_up(tx: Transaction) -> None:
    for role, (operation, prefix) in _ROLES.items():
        roles.change_members(tx, roles.create_role(tx, role).name, [f"Group:{role}-services"], ())
        rule = {"resource_type": "SUBJECT", "pattern_type": "PREFIXED", "host": "*", "permission": "ALLOW"}
        acls.add_acls(tx, [rule | {"principal": f"Role:{role}", "operation": operation, "resource": prefix}])
    for topic, settings in _VALIDATION.items():
        topic_settings.change(tx, topic, settings, replace=True)
        sightings.record(tx, [(topic, queries.version(tx, f"{topic}-value", LATEST).id)])
    alerts.add_starters(tx, LOCAL)
    alerts.save(tx, alerts.AlertRule(LOCAL, "Slow", "response_time", "above", 500, 3), new=True)
    alerts.save(tx, alerts.AlertRule(LOCAL, "Too many subjects", "subject_count", "above", 15, 1), new=True)


def _record_schemas(subjects: tuple[str, ...], tx: Transaction) -> dict[str, list[RecordSchema]]:
    return {
        subject: [
            RecordSchema(SchemaReply(id=version.id), source_of(tx.state, tx.state.content(version)))
            for version in tx.state.subjects[subject]
        ]
        for subject in subjects
    }


def _connect(brokers: str, tx: Transaction) -> None:
    old = connections.named(tx, LOCAL)
    connections.save(tx, Connection(LOCAL, own_registry=True, cluster=Endpoint(brokers)), replacing=old)
