"""What a broker with this store would answer a producer or a consumer that connects. Nothing is changed."""

from schemary.api.pulsar import ConnectVerdict
from schemary.formats.findings import Finding
from schemary.formats.pulsar.info import CLIENT_SIDE, SchemaInfo
from schemary.registry.apicurio.addresses import Address
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, Incompatible
from schemary.registry.pulsar import policies, schemas, topics
from schemary.registry.subjects.inheritance import ALWAYS_INCOMPATIBLE

_AGAINST_ALL = ("BACKWARD_TRANSITIVE", "FULL_TRANSITIVE", ALWAYS_INCOMPATIBLE)
"""Under the other levels a consumer only has to read the latest version."""

_SYSTEM_TOPICS = ("__change_events", "__transaction_")


def producer(tx: Transaction, topic: Address, info: SchemaInfo | None) -> ConnectVerdict:
    versions = _versions(tx, topic)
    if info and info.type in CLIENT_SIDE and versions:
        # Such a client takes the topic's own schema.
        return ConnectVerdict(True, versions[-1])
    if info and _is_schema(info):
        return _registered(tx, topic, info)
    if versions and policies.applying(tx.state, policies.of_topic(topic), "validation_enforced"):
        return _refused("Producers cannot connect or send message without a schema to topics with a schema")
    return ConnectVerdict(True)


def consumer(tx: Transaction, topic: Address, info: SchemaInfo | None, *, in_use: bool) -> ConnectVerdict:
    versions = _versions(tx, topic)
    if info is None or not _is_schema(info):
        return ConnectVerdict(True)
    if not versions and not in_use:
        return _registered(tx, topic, info)
    known = schemas.duplicate(tx, topic, info)
    level = policies.applying(tx.state, policies.of_topic(topic), "compatibility_level")
    if level == "NONE" or (known and level == ALWAYS_INCOMPATIBLE):
        return ConnectVerdict(True)
    if not versions:
        return _refused("Topic does not have schema to check")
    findings = schemas.compare(tx, topic, info, level if level in _AGAINST_ALL else "BACKWARD")
    return _incompatible(findings) if findings else ConnectVerdict(True)


def _versions(tx: Transaction, topic: Address) -> list[int]:
    tx.require("read", topic.subject)
    topics.require_own(tx, topic)
    return [version.pulsar_version for version in schemas.live(tx, topic)]


def _is_schema(info: SchemaInfo) -> bool:
    return info.type not in ("BYTES", *CLIENT_SIDE)


def _registered(tx: Transaction, topic: Address, info: SchemaInfo) -> ConnectVerdict:
    if known := schemas.duplicate(tx, topic, info):
        return ConnectVerdict(True, known.pulsar_version)
    allowed = policies.applying(tx.state, policies.of_topic(topic), "auto_update")
    if not allowed and not topic.artifact.startswith(_SYSTEM_TOPICS):
        return _refused("Schema not found and schema auto updating is disabled.")
    mark = tx.mark()
    try:
        return ConnectVerdict(True, schemas.upload(tx, topic, info).pulsar_version, registers=True)
    except Incompatible as error:
        return _incompatible(error.findings)
    except Conflict as error:
        return _refused(str(error))
    finally:
        tx.roll_back(mark)


def _incompatible(findings: list[Finding]) -> ConnectVerdict:
    return _refused(" ".join(finding.description for finding in findings))


def _refused(reason: str) -> ConnectVerdict:
    return ConnectVerdict(False, reason=reason)
