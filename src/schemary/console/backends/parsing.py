"""Jobs for worker processes, in a module of their own so that those import little."""

import re
from collections.abc import Sequence

import msgspec

from schemary.console.rendering.paging import Paging
from schemary.formats.diff import Change, diff
from schemary.formats.schema import Field
from schemary.formats.source import Source
from schemary.formats.text import record_json
from schemary.model.contracts import Rule
from schemary.model.topics import Part
from schemary.records.decoding import Decoded, read
from schemary.records.encoding import Encoder
from schemary.records.framing import Frame
from schemary.records.record_schema import RecordSchema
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


def likeliest_message(schema: RecordSchema, topic: str) -> str:
    """For a topic with no record to go by: one that it is named after, or else one that no other message holds."""
    held = {word for field in schema.schema.fields() if field.number for word in re.findall(r"\w+", field.type)}
    letters = re.sub(r"[\W_]", "", topic).casefold()

    def likelihood(message: str) -> tuple[bool, int, bool]:
        name = message.rpartition(".")[2]
        return len(schema.messages[message]) == 1, len(name) * (name.casefold() in letters), name not in held

    return max(schema.messages, key=likelihood)


def sample_of(schema: RecordSchema, message: str | None) -> str:
    return msgspec.json.encode(schema.schema.sample(message), enc_hook=str).decode()


def encoded(schema: RecordSchema, part: Part, message: str | None, text: str, rules: Sequence[Rule]) -> bytes:
    return Encoder(schema, part, message=message, rules=rules).encode_json(text)


def decoded(
    candidates: Sequence[RecordSchema], frames: Sequence[Frame], part: Part
) -> list[tuple[Decoded, int | None]]:
    """Each value as JSON text, and with its schema's place among the candidates, which the caller has."""
    for schema in candidates:
        schema.parse()
    results, size = [], 0
    for frame in frames:
        result = read(candidates, frame, part, zero_values=True)
        place = candidates.index(result.schema) if result.schema else None
        result.value, result.schema = record_json.dumps(result.value).decode(), None
        if (size := size + len(result.value)) > _MOST_DECODED:
            raise TooCostly(f"These records decode to more than {_MOST_DECODED >> 20} MB.")
        results.append((result, place))
    return results
