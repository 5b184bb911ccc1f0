"""Jobs for worker processes, in a module of their own so that those import little."""

from collections.abc import Sequence

import msgspec

from schemary.console.rendering.paging import Paging
from schemary.formats.diff import Change, diff
from schemary.formats.schema import Field
from schemary.formats.source import Source
from schemary.model.topics import Part
from schemary.records.decoding import Decoded, read
from schemary.records.encoding import Encoder
from schemary.records.framing import Frame
from schemary.records.schemas import RecordSchema
from schemary.runtime.isolation import TooCostly

_MOST_DECODED = 64 << 20


def name_of(source: Source) -> str | None:
    return source.parse().name


def changed_fields(old: Source, new: Source) -> list[Change]:
    return diff(old.parse(), new.parse())


def page_of_fields(source: Source, page: int | None, size: int) -> tuple[list[Field], Paging]:
    fields = source.parse().fields()
    paging = Paging.of(len(fields), page, size)
    return fields[paging.rows], paging


def message_names(schema: RecordSchema) -> list[str]:
    return list(schema.messages)


def sample_of(schema: RecordSchema, message: str | None) -> str:
    return msgspec.json.encode(schema.schema.sample(message), enc_hook=str).decode()


def encoded(schema: RecordSchema, part: Part, message: str | None, text: str) -> bytes:
    return Encoder(schema, part, message=message).encode_json(text)


def decoded(schema: RecordSchema, frames: Sequence[Frame], part: Part) -> list[Decoded]:
    """Each value as JSON text, and without the schema, which the caller has."""
    schema.parse()
    results, size = [], 0
    for frame in frames:
        result = read(schema, frame, part)
        result.value, result.schema = msgspec.json.encode(result.value).decode(), None
        if (size := size + len(result.value)) > _MOST_DECODED:
            raise TooCostly(f"These records decode to more than {_MOST_DECODED >> 20} MB.")
        results.append(result)
    return results
