"""Creating and configuring topics: validation keys in the registry, and the rest in Kafka."""

from collections.abc import Mapping, Sequence

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ResourceType,
)
from confluent_kafka.cimpl import NewTopic

from schemary.api.topics import checked_settings
from schemary.cli.connection import Connection
from schemary.client.errors import ClientError, NotFound
from schemary.client.topics import TopicsClient
from schemary.errors import SchemaryError
from schemary.kafka.clients import TIMEOUT, ConnectedClient, describe
from schemary.model.topics import is_ours

OK = "OK"


class TopicAdmin:
    """Each method returns a topic's status, which starts with `OK` on success."""

    def __init__(self, settings: Connection, topics: Sequence[str], changes: Mapping[str, str | None]) -> None:
        """`changes` has None for a key to remove. Whatever can be checked before a change is checked here."""
        ours = {key: value for key, value in changes.items() if is_ours(key)}
        for topic in topics:
            self._registry_changes = checked_settings(topic, ours)
        if self._registry_changes:
            self._registry = TopicsClient(settings.registry())
            try:
                self._registry.settings(topics[0])
            except NotFound:
                # Another product's registry keeps no such keys, but its brokers may.
                self._registry_changes = {}
        self._kafka_changes = {key: value for key, value in changes.items() if key not in self._registry_changes}
        self._kafka = ConnectedClient(AdminClient, settings.kafka_config())

    def create(self, topic: str, partitions: int, replicas: int, *, if_not_exists: bool, dry: bool) -> str:
        config = {key: value for key, value in self._kafka_changes.items() if value is not None}
        new = NewTopic(topic, partitions, replicas, config=config)
        try:
            self._kafka.client.create_topics([new], validate_only=dry, request_timeout=TIMEOUT)[topic].result()
        except KafkaException as error:
            if if_not_exists and error.args[0].code() == KafkaError.TOPIC_ALREADY_EXISTS:
                return f"{OK} (topic already exists)"
            return describe(error)
        return OK if dry else self._store(topic, "Created", replace=True)

    def alter(self, topic: str, append: Mapping[str, str], subtract: Mapping[str, str], *, dry: bool) -> str:
        if lists := [key for key in (*append, *subtract) if is_ours(key)]:
            raise SchemaryError(f"{lists[0]} is not a list; use --set or --delete.")
        if topic not in self._kafka.topics:
            return "UNKNOWN_TOPIC_OR_PARTITION: There is no such topic"
        operations = [
            *(
                (AlterConfigOpType.DELETE if v is None else AlterConfigOpType.SET, k, v)
                for k, v in self._kafka_changes.items()
            ),
            *((AlterConfigOpType.APPEND, key, value) for key, value in append.items()),
            *((AlterConfigOpType.SUBTRACT, key, value) for key, value in subtract.items()),
        ]
        if entries := [ConfigEntry(key, value, incremental_operation=kind) for kind, key, value in operations]:
            resource = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=entries)
            try:
                futures = self._kafka.client.incremental_alter_configs(
                    [resource], validate_only=dry, request_timeout=TIMEOUT
                )
                futures[resource].result()
            except KafkaException as error:
                return describe(error)
            except ValueError as error:
                raise SchemaryError(f"Kafka's settings cannot be changed so: {error}") from None
        return OK if dry else self._store(topic, "Changed in Kafka" if entries else "Unchanged", replace=False)

    def _store(self, topic: str, done: str, *, replace: bool) -> str:
        try:
            if self._registry_changes:
                self._registry.change(topic, self._registry_changes, replace=replace)
        except ClientError as error:
            return f"{done}; the validation keys were not stored: {error}"
        return OK
