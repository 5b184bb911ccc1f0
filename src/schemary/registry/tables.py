"""Every type of row that a store can hold, how it is backed up, and whether a migration copies it."""

from schemary.registry.apicurio.rows import Artifact, Branch, Comment, Draft, GroupNotes, VersionNotes
from schemary.registry.audit.webhooks import Delivery, Webhook
from schemary.registry.consumers.rows import Consumer
from schemary.registry.engine.ledger_item import LedgerItem
from schemary.registry.engine.rows import Backup, Tables
from schemary.registry.engine.schema_rows import (
    Config,
    Content,
    Context,
    Counters,
    Epoch,
    Group,
    Mode,
    Placement,
    Policy,
    Restoring,
    RetiredGlobalId,
    RetiredId,
    Setting,
    Version,
)
from schemary.registry.engine.standby import Standby
from schemary.registry.engine.write_lease import Lease
from schemary.registry.exporters.rows import Exporter, ExportProgress
from schemary.registry.keys.rows import DekRow, KekRow
from schemary.registry.monitoring.alerts import AlertRule, Incident
from schemary.registry.monitoring.connections import Connection, Environment
from schemary.registry.pulsar.declarations import Declaration
from schemary.registry.security.acls import Acl
from schemary.registry.security.roles import Role
from schemary.registry.security.sessions import ConsoleSession
from schemary.registry.security.users import Token, User
from schemary.registry.subjects.associations import Association
from schemary.registry.subjects.comments import CommentedText
from schemary.registry.topics.settings import Topic
from schemary.registry.topics.sightings import Sighting
from schemary.registry.topics.violations import ViolationCount
from schemary.registry.usage.rows import Fetcher, ScanLease, TopicUsage, TopicWatch

TABLES = Tables(
    {
        # Subjects
        Content: Backup.DATA,
        Version: Backup.DATA,
        CommentedText: Backup.DATA,
        RetiredId: Backup.DATA,
        RetiredGlobalId: Backup.DATA,
        Context: Backup.DATA,
        Group: Backup.DATA,
        Placement: Backup.DATA,
        Config: Backup.DATA,
        Mode: Backup.DATA,
        Policy: Backup.DATA,
        Association: Backup.DATA,
        Consumer: Backup.DATA,
        LedgerItem: Backup.DATA,
        # Apicurio and Pulsar
        GroupNotes: Backup.DATA,
        Artifact: Backup.DATA,
        VersionNotes: Backup.DATA,
        Draft: Backup.DATA,
        Comment: Backup.DATA,
        Branch: Backup.DATA,
        Declaration: Backup.DATA,
        # Encryption keys
        KekRow: Backup.DATA,
        DekRow: Backup.DATA,
        # Kafka topics
        Topic: Backup.DATA,
        Sighting: Backup.DATA,
        ViolationCount: Backup.DATA,
        TopicUsage: Backup.DATA,
        TopicWatch: Backup.DATA,
        Fetcher: Backup.DATA,
        # Webhooks and monitoring
        Webhook: Backup.DATA,
        Delivery: Backup.DATA,
        Connection: Backup.DATA,
        Environment: Backup.DATA,
        AlertRule: Backup.DATA,
        Incident: Backup.DATA,
        # Exporters
        Exporter: Backup.DATA,
        ExportProgress: Backup.DATA,
        # A node writes these when it finds its store emptied, and a restore has to be possible then.
        Counters: Backup.SETUP,
        Epoch: Backup.SETUP,
        # Security and live settings
        User: Backup.SETUP,
        Token: Backup.SETUP,
        Acl: Backup.SETUP,
        Role: Backup.SETUP,
        Setting: Backup.SETUP,
        # Work under way
        ConsoleSession: Backup.NEVER,
        Lease: Backup.NEVER,
        ScanLease: Backup.NEVER,
        Restoring: Backup.NEVER,
        Standby: Backup.NEVER,
    }
)

TELEMETRY = (
    Sighting,
    TopicUsage,
    ViolationCount,
)
"""What the registry is told about the world. A freeze lets it in, and a migration only adds to it."""

_COPIED_BY_THEIR_ROUTES = (Content, Version, Context, Association, KekRow, DekRow)
_COVERED_BY_COUNTERS = (RetiredId, RetiredGlobalId)
_OF_THE_INSTALLATION = (
    Webhook,
    Delivery,
    Connection,
    Environment,
    AlertRule,
    Incident,
    LedgerItem,
    Exporter,
    ExportProgress,
    ViolationCount,
    TopicWatch,
    Fetcher,
)

MIGRATED = [
    kind
    for kind, how in TABLES.backup.items()
    if how is Backup.DATA and kind not in (*_COPIED_BY_THEIR_ROUTES, *_COVERED_BY_COUNTERS, *_OF_THE_INSTALLATION)
]
"""What `migrate` copies row by row from one Schemary to another. A new table is among them unless it is named above."""
