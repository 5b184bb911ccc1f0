"""One real record and what goes wrong with it, with nothing of a tagged field in either. For a worker process."""

import re
from collections.abc import Sequence
from typing import Any

from schemary.api.impact import Fate
from schemary.contracts.masking import MASK, has_tags, masked, renumbered
from schemary.errors import SchemaryError
from schemary.formats.schema import Mishap, Schema
from schemary.formats.source import Source
from schemary.formats.text import record_json
from schemary.model.contracts import Metadata
from schemary.records.framing import Frame
from schemary.records.impact.judging import pairing

MAX_SHOWN_BYTES = 16_000
_INDEX = re.compile(r"\[\d*\]")

Tagged = tuple[Source, Metadata | None]


def shown(reader: Source, writer: Source, tagged: Sequence[Tagged], frame: Frame, fate: Fate) -> tuple[str, bytes]:
    """The reason, and the record as JSON. A field is masked if any of the `tagged` schemas has a tag on it."""
    pair = pairing(reader, writer)
    message, payload = pair.written.resolve(frame)
    trial, _ = pair.trials(message)
    mishap = (trial.misreading(payload) if fate == "misread" else None) or trial.failure(payload)
    try:
        record = safe = pair.written.decode(message, payload)
    except SchemaryError:
        return "it does not fit the new schema", b"null"
    for source, metadata in tagged:
        safe = _masked(source.parse(), metadata, safe, pair.written.schema, message)
    text = record_json.dumps(safe)
    return _discreet(mishap, record, safe), text if len(text) <= MAX_SHOWN_BYTES else b"null"


def _masked(schema: Schema, metadata: Metadata | None, record: Any, written: Schema, message: str | None) -> Any:
    if schema.format == written.format and (message is None or message in schema.messages()):
        if message and has_tags(schema, metadata) and (moved := renumbered(written, schema, message)):
            record = masked(written, Metadata(tags={name: ["renumbered"] for name in moved}), record, message)
        return masked(schema, metadata, record, message)
    return MASK if has_tags(schema, metadata) else record


def _discreet(mishap: Mishap, record: Any, safe: Any) -> str:
    path, reason, is_missing = mishap
    hidden = _hidden_at(_INDEX.sub("", path), record, safe, is_missing)
    if hidden is not None and (path or not is_missing):
        path, reason = hidden.removeprefix("."), "the value does not fit, and is not quoted since it is masked"
    return (f"{path}: {reason}" if path else reason)[:1000]


def _hidden_at(path: str, record: Any, safe: Any, is_missing: bool) -> str | None:
    """The part of the path that can be shown, if it leads into a masked value or to one that holds some."""
    if record == safe:
        return None
    if isinstance(safe, list):
        inner = (_hidden_at(path, *pair, is_missing) for pair in zip(record, safe, strict=True))
        return next((each for each in inner if each is not None), None)
    if not (path and isinstance(safe, dict)):
        return ""
    keys = {key: name for key in safe if f"{path}.".startswith(f"{(name := _INDEX.sub('', key))}.")}
    for key, name in keys.items():
        if (rest := _hidden_at(path[len(name) + 1 :], record[key], safe[key], is_missing)) is not None:
            return f".{key}{rest}"
    # Avro's paths leave out the keys of maps, so a key that looks like the path's start proves nothing of the others.
    others = (each for key, each in safe.items() if key not in keys and isinstance(each, dict | list))
    if not is_missing and (not keys or any(_mentions(each, path.partition(".")[0]) for each in others)):
        return ""
    return None


def _mentions(safe: Any, name: str) -> bool:
    """Whether a field of this name, at any depth, has something masked."""
    if isinstance(safe, dict):
        return any(
            MASK.encode() in record_json.dumps(each) if key == name else _mentions(each, name)
            for key, each in safe.items()
        )
    return isinstance(safe, list) and any(_mentions(each, name) for each in safe)
