"""A JSON Schema that is written in YAML. Registries and their clients take only JSON."""

from pathlib import Path
from typing import Any

import msgspec

from schemary.offline.files import errors_in

YAML_EXTENSIONS = (".yaml", ".yml")


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in YAML_EXTENSIONS


def schema_text(path: Path, text: str, format: str) -> str:
    """A file's text as a registry takes it."""
    if format != "JSON" or not is_yaml(path):
        return text
    with errors_in(str(path)):
        return as_json(text)


def as_json(text: str) -> str:
    """Each key and item stays on its line, so that a finding's position is that in the YAML."""
    import yaml

    from schemary.formats.text import yamltext

    writer = _Writer()
    writer.value(yamltext.loads(text), next(yaml.compose_all(text, yaml.CSafeLoader)))
    return "".join(writer.parts) + "\n"


class _Writer:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self._line = 0

    def value(self, data: Any, node: Any) -> None:
        """`node` is where the YAML has it, or None if a merge key brought it."""
        if isinstance(data, dict):
            nodes = {key.value: (key, value) for key, value in node.value} if node else {}
            self.parts.append("{")
            for index, (key, item) in enumerate(data.items()):
                key_node, item_node = nodes.get(key, (None, None))
                self._begin(key_node, first=not index)
                self.parts.append(msgspec.json.encode(key).decode() + ": ")
                self.value(item, item_node)
            self.parts.append("}")
        elif isinstance(data, list):
            self.parts.append("[")
            for index, item in enumerate(data):
                item_node = node.value[index] if node else None
                self._begin(item_node, first=not index)
                self.value(item, item_node)
            self.parts.append("]")
        else:
            self.parts.append(msgspec.json.encode(data).decode())

    def _begin(self, node: Any, *, first: bool) -> None:
        self.parts.append("" if first else ",")
        if node and node.start_mark.line > self._line:
            self.parts.append("\n" * (node.start_mark.line - self._line) + " " * node.start_mark.column)
            self._line = node.start_mark.line
