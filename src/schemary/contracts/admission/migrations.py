"""Migration rules, tried on samples of the version that they start from."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from schemary.contracts.admission.versions import Contracted, type_of
from schemary.contracts.cel.schema_types import AvroType, CelType
from schemary.contracts.errors import RuleFailed, RuleTooCostly
from schemary.contracts.jsonata import JsonataRule
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.errors import FormatError, InvalidValue
from schemary.formats.findings import Finding
from schemary.formats.schema import Schema
from schemary.formats.text import jsontext
from schemary.model import refusals
from schemary.model.contracts import Rule

SAMPLE_SECONDS = 2
_MAX_MESSAGES, _MAX_SHOWN = 20, 300
_STRINGS = ("12", "2024-01-02T03:04:05Z", "1 2 3,4,5;6-7-8/9/1:2.3.4_5|6@7")
"""A rule may expect a string to hold a number, a time, or parts."""


def failing_migrations(new: Contracted, latest: Contracted) -> Iterator[Finding]:
    rules = [rule for rule in (new.rule_set and new.rule_set.migration_rules) or () if not rule.disabled]
    rules = [rule for rule in rules if rule.kind != "CONDITION"]
    schema, earlier = new.source.parse(), latest.source.parse()
    for chain, writer, reader, direction in (
        ([rule for rule in rules if rule.mode != "DOWNGRADE"], earlier, schema, "up from the latest version"),
        ([rule for rule in reversed(rules) if rule.mode != "UPGRADE"], schema, earlier, "down to the latest version"),
    ):
        # What a rule of another type does to the record is not known.
        if not chain or not all(type_of(rule) == "JSONATA" and rule.expr for rule in chain):
            continue
        if fault := _fault(chain, writer, reader):
            names = " and ".join(f"'{rule.name}'" for rule in chain)
            message = f"Migrating a sample {direction} with rule {names} fails: {fault}."
            hint = "Correct the rule or its mode. If real records would pass, register with force=true."
            yield refusals.of_rule(refusals.MIGRATION_RULE_FAILS, "", message, hint)


def _fault(chain: Sequence[Rule], writer: Schema, reader: Schema) -> str | None:
    """What went wrong with the first sample, if all of them fail."""
    steps = [JsonataRule(rule, seconds=SAMPLE_SECONDS) for rule in chain]
    words = {_bare(word) for rule in chain for word in re.findall(r"\w+", rule.expr or "")}
    first = None
    for sample, message in _samples(writer, reader, words):
        result = sample
        try:
            for step in steps:
                result = step.transform(result)
            known = _known_fields(result, AvroType(reader.root)) if isinstance(reader, AvroSchema) else result
            reader.numeric_codec(message).encode(known)
        except RuleTooCostly as error:
            return str(error)
        except RuleFailed as error:
            first = first or f"given {_shown(sample)}, {error} ({str(error.__cause__)[:_MAX_SHOWN]})"
        except InvalidValue as error:
            first = first or f"{_shown(sample)} becomes {_shown(result)}, which does not fit ({error})"
        except FormatError:
            return None
        else:
            return None
    return first


def _samples(writer: Schema, reader: Schema, words: set[str]) -> Iterator[tuple[Any, str | None]]:
    """Each with the Protobuf message that it is to become."""
    records = []
    for message in list(writer.messages())[:_MAX_MESSAGES] or [""]:
        with suppress(FormatError):
            codec = writer.numeric_codec(message)
            records.append((message, codec, codec.decode(codec.encode(writer.sample(message)))))
    # Any message may be the one that is sent, but a rule is hardly meant for one whose fields it never names.
    named = [each for each in records if isinstance(each[2], dict) and not words.isdisjoint(map(_bare, each[2]))]
    for message, codec, record in named or records[:1]:
        target = message if message in reader.messages() else None
        yield record, target
        if message:
            yield _camel_cased(record), target
        for text in _STRINGS:
            with suppress(InvalidValue):
                codec.encode(varied := _with_strings(record, text, words))
                yield varied, target


def _bare(name: str) -> str:
    return name.replace("_", "").lower()


def _camel_cased(value: Any) -> Any:
    """Confluent's clients differ in how they spell a Protobuf field for a rule."""
    if isinstance(value, dict):
        return {re.sub(r"_(.)", lambda found: found[1].upper(), key): _camel_cased(v) for key, v in value.items()}
    return list(map(_camel_cased, value)) if isinstance(value, list) else value


def _with_strings(value: Any, text: str, words: set[str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _with_strings(item, text, words, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_strings(item, text, words, key) for item in value]
    return text if isinstance(value, str) and _bare(key) in words else value


def _known_fields(value: Any, declared: CelType) -> Any:
    """Avro's readers pass over a field that is left behind."""
    if isinstance(value, list):
        return [_known_fields(item, declared.item()) for item in value]
    if not isinstance(value, dict):
        return value
    known = {key: _known_fields(item, field) for key, item in value.items() if (field := declared.field(key))}
    # One unknown key may be the label of a union's branch.
    return known if known or len(value) > 1 else value


def _shown(value: Any) -> str:
    text = jsontext.dumps(value)
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."
