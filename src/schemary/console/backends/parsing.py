"""Jobs for worker processes, in a module of their own so that those import little."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from schemary.errors import SchemaryError
from schemary.formats.diff import Change, diff
from schemary.formats.source import Source
from schemary.formats.text import record_json
from schemary.model.topics import Part
from schemary.records.decoding import Decoded, read
from schemary.records.encoding import Encoder
from schemary.records.framing import Frame
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.contract import Contract
from schemary.records.rules.keys import HeldKeys, KeyRequest, Keys
from schemary.records.rules.topic_rules import TopicRules
from schemary.runtime.isolation import TooCostly

_MOST_DECODED = 64 << 20


def name_of(source: Source) -> str | None:
    return source.parse().name


def changed_fields(old: Source, new: Source) -> list[Change]:
    return diff(old.parse(), new.parse())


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


def with_keys(keys: HeldKeys, job: Callable[..., Any], arguments: Sequence[Any]) -> tuple[Any, list[KeyRequest]]:
    """The job's result, which is worth nothing unless the keys that it lacked are none."""
    try:
        return job(keys, *arguments), list(keys.wanted)
    except SchemaryError:
        if not keys.wanted:
            raise
        return None, list(keys.wanted)


def check_rules(schema: RecordSchema, part: Part, message: str | None, contract: Contract) -> None:
    Encoder(schema, part, message=message, contract=contract)


def encoded(keys: Keys, schema: RecordSchema, part: Part, message: str | None, contract: Contract, text: str) -> bytes:
    return Encoder(schema, part, message=message, contract=contract, keys=keys).encode_json(text)


def redacted(schema: RecordSchema, part: Part, message: str | None, contract: Contract, text: str) -> bytes:
    return Encoder(schema, part, message=message, contract=contract).redacted(text)


def decoded(
    keys: Keys,
    candidates: Sequence[RecordSchema],
    contracts: Sequence[Contract | SchemaryError],
    frames: Sequence[Frame],
    part: Part,
) -> list[tuple[Decoded, int | None]]:
    """Each value as JSON text, and with its schema's place among the candidates, which the caller has."""

    def contract_of(schema: RecordSchema) -> Contract:
        if isinstance(contract := contracts[candidates.index(schema)], SchemaryError):
            raise contract
        return contract

    for schema in candidates:
        schema.parse()
    rules = TopicRules(contract_of, keys, converts=any(contract != Contract() for contract in contracts))
    results, size = [], 0
    for frame in frames:
        result = read(candidates, frame, part, zero_values=True, rules=rules)
        place = candidates.index(result.schema) if result.schema else None
        result.value, result.schema = record_json.dumps(result.value).decode(), None
        if (size := size + len(result.value)) > _MOST_DECODED:
            raise TooCostly(f"These records decode to more than {_MOST_DECODED >> 20} MB.")
        results.append((result, place))
    return results
