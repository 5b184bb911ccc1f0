"""Tags, which Confluent keeps in the `message_meta` and `field_meta` options."""

from collections.abc import Iterator, Sequence
from typing import Any

from schemary.formats.errors import InvalidSchema
from schemary.formats.protobuf.syntax.printer import Printer
from schemary.formats.protobuf.syntax.tree import Field, File, Message, Option, listed, merged, unicode
from schemary.formats.schema import Tagging

_META = ("confluent.message_meta", "confluent.field_meta")
_HOLDER = Field("optional", "Meta", "meta", 1088)


def meta(options: Sequence[Option]) -> dict[str, Any]:
    """Confluent's option on a message or a field, however many statements it is spread over."""
    settings = [value for option in options if _is_meta(option) and isinstance(value := option.nested(), dict)]
    return dict(merged(_HOLDER, settings)) if settings else {}


def tags_in(options: Sequence[Option]) -> list[str]:
    return _tags(meta(options)) if options else []


def tags(file: File) -> list[Tagging]:
    return [
        Tagging("sr_field" if isinstance(node, Field) else "sr_record", path, found)
        for path, node in _taggable(file)
        if (found := tags_in(node.options))
    ]


def retagged(file: File, add: Sequence[Tagging], remove: Sequence[Tagging]) -> str:
    nodes = {}
    for path, node in _taggable(file):
        nodes["sr_field" if isinstance(node, Field) else "sr_record", path] = node
        if isinstance(node, Field) and node.oneof:
            nodes["sr_field", f"{path.rpartition('.')[0]}.{node.oneof}.{node.name}"] = node
    edited: dict[object, dict[str, Any]] = {}
    for adding, tagging in [*((True, found) for found in add), *((False, found) for found in remove)]:
        path = tagging.path.removeprefix(".")
        paths = path, path.removeprefix(f"{file.package}.")
        target = next(filter(None, (nodes.get((tagging.entity, candidate)) for candidate in paths)), None)
        if target is None:
            raise InvalidSchema(f"the schema has no {'field' if tagging.entity == 'sr_field' else 'message'} {path!r}")
        values = edited.setdefault(target, meta(target.options))
        if adding:
            values["tags"] = list(dict.fromkeys([*_tags(values), *tagging.tags]))
        else:
            unwanted = set(tagging.tags)
            values["tags"] = [tag for tag in _tags(values) if tag not in unwanted]
    return _Retagger(file, edited).print()


def _is_meta(option: Option) -> bool:
    return option.custom and option.name.removeprefix(".") in _META


def _tags(values: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(unicode(tag) for tag in listed(values.get("tags", [])) if isinstance(tag, str)))


def _taggable(file: File) -> Iterator[tuple[str, Message | Field]]:
    for message in file.all_messages():
        yield message.local_name, message
        yield from ((f"{message.local_name}.{field.name}", field) for field in message.fields)


class _Retagger(Printer):
    def __init__(self, file: File, edited: dict[object, dict[str, Any]]) -> None:
        super().__init__(file)
        self._edited = edited

    def options(self, options: Sequence[Option], scope: str, owner: object) -> Sequence[Option]:
        if not isinstance(owner, Message | Field) or owner not in self._edited:
            return options
        values = {key: value for key, value in self._edited[owner].items() if value != []}
        kept = [option for option in options if not _is_meta(option)]
        return [Option(_META[isinstance(owner, Field)], values, custom=True), *kept] if values else kept
