"""Topics' settings in a file, for a registry that cannot keep them."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import yaml

from schemary.api.topics import GatewayUpdate, GatewayView, check_topic_name, checked_settings
from schemary.model.topics import InvalidTopicSetting, ValidationMode


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    topics: dict[str, dict[str, str]]
    enable_schema_id_validation: ValidationMode = "compat"


class _Loader(yaml.BaseLoader):
    """Reads every scalar as text, so that a topic may be called `no` or `2024`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        # YAML would keep the last of two entries, and so drop a topic's validation without a word.
        unmet = set(mapping)
        for key, _ in node.value:
            if key.value not in unmet:
                raise InvalidTopicSetting(f"line {key.start_mark.line + 1} gives {key.value!r} a second time")
            unmet.remove(key.value)
        return mapping


def read_topics_file(path: Path, revision: str | None) -> GatewayUpdate:
    try:
        data = path.read_bytes()
        digest = sha256(data).hexdigest()
        if digest == revision:
            return GatewayUpdate(digest)
        document = msgspec.convert(yaml.load(data.decode("utf-8-sig"), _Loader), _Document)
        topics = {check_topic_name(topic): _settings(topic, given) for topic, given in document.topics.items()}
    except (OSError, ValueError, RecursionError, yaml.YAMLError, msgspec.ValidationError, InvalidTopicSetting) as error:
        raise InvalidTopicSetting(f"Cannot use the topics file {path}: {error}") from error
    return GatewayUpdate(digest, view=GatewayView(document.enable_schema_id_validation, topics))


def _settings(topic: str, given: dict[str, str]) -> dict[str, str]:
    try:
        return {key: value for key, value in checked_settings(topic, given).items() if value is not None}
    except InvalidTopicSetting as error:
        raise InvalidTopicSetting(f"for {topic}, {error}") from error
