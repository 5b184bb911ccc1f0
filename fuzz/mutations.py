"""Edits that keep a schema well formed, so that most inputs get past the parser and into what follows it."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

Edit = Callable[[bytes, Random], bytes | None]

_NUMBERS = (0, 1, 2, 3, -1, 7, 100, 1000, 19_000, 2**29 - 1, 2**29, 2**31 - 1, 2**31, -(2**31), 2**63, 2**64, 10**400)
ODD_JSON = (
    *_NUMBERS,
    0.5,
    0.1,
    1.0,
    1e308,
    5e-324,
    -0.0,
    "",
    "a",
    "a.b",
    "é\0",
    "{0}",
    "~/",
    None,
    True,
    False,
    [],
    {},
)
_TOKEN = re.compile(rb'"[^"\n]*"|[\w.]+|\S')


def json_edit(seeds: Sequence[bytes]) -> Edit:
    """Parts are borrowed from the seeds and from the input itself."""
    stock = [(key, holder[key]) for seed in seeds for holder, key in places(json.loads(seed))]

    def edit(text: bytes, chance: Random) -> bytes | None:
        try:
            top = [json.loads(text)]
            spots = list(places(top))
        except (ValueError, RecursionError):
            return None
        holder, key = chance.choice(spots)
        parts = stock if chance.random() < 0.7 else [(name, owner[name]) for owner, name in spots]
        name, part = chance.choice(parts)
        namesakes = [value for other, value in parts if other == key] or [part]
        part, namesake = json.loads(json.dumps([part, chance.choice(namesakes)]))
        match chance.randrange(8):
            case 0 if holder is not top:
                del holder[key]
            case 1:
                holder[key] = chance.choice(ODD_JSON)
            case 2 | 3 | 4 if isinstance(holder, dict):
                holder[str(name)] = part
            case 2 | 3 if holder is not top:
                holder.insert(key, namesake)
            case _:
                holder[key] = namesake
        return json.dumps(top[0], separators=(",", ":")).encode()

    return edit


def places(data: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from places(data[key])


def piece_edit(seeds: Sequence[bytes], piece: re.Pattern[bytes]) -> Edit:
    """A few tokens give way to a few of the seeds'."""
    stock = [each for seed in seeds for each in piece.findall(seed)]

    def edit(text: bytes, chance: Random) -> bytes | None:
        own = piece.findall(text)
        start, other = chance.randrange(len(own) + 1), chance.randrange(len(stock))
        own[start : start + chance.randrange(3)] = stock[other : other + chance.randrange(3)]
        return b"".join(own) if chance.random() < 0.7 else None

    return edit


def proto_edit(seeds: Sequence[bytes]) -> Edit:
    """The seeds have one statement to a line."""
    stock = [line for seed in seeds for line in seed.split(b"\n") if line.count(b"{") == line.count(b"}")]

    def edit(text: bytes, chance: Random) -> bytes | None:
        lines = text.split(b"\n")
        at = chance.randrange(len(lines))
        tokens = _TOKEN.findall(lines[at])
        match chance.randrange(6):
            case 0:
                del lines[at]
            case 1:
                lines.insert(at, chance.choice(stock))
            case 2:
                lines.insert(chance.randrange(len(lines)), lines.pop(at))
            case 3 if numbers := [index for index, token in enumerate(tokens) if token.isdigit()]:
                tokens[chance.choice(numbers)] = str(chance.choice([*_NUMBERS, *range(30)])).encode()
                lines[at] = b" ".join(tokens)
            case _ if tokens:
                other = _TOKEN.findall(chance.choice(stock))
                start = chance.randrange(len(tokens))
                end = chance.choice((start + 1, start + 1, None))
                tokens[start:end] = other[start:end]
                lines[at] = b" ".join(tokens)
        return b"\n".join(lines)

    return edit


def descriptor_edit(data: bytes, chance: Random) -> bytes | None:
    try:
        file = FileDescriptorProto.FromString(data)
    except DecodeError:
        return None
    parts = list(_parts(file))
    part = chance.choice(parts)
    field = chance.choice(part.DESCRIPTOR.fields)
    if chance.random() < 0.2:
        part.ClearField(field.name)
        return file.SerializePartialToString()
    while field.message_type:
        held = getattr(part, field.name)
        part = held.add() if field.is_repeated else held
        if donors := [other for other in parts if other.DESCRIPTOR is field.message_type and other is not part]:
            part.MergeFromString(chance.choice(donors).SerializePartialToString())
        field = chance.choice(part.DESCRIPTOR.fields)
    choices: list[Any] = [*_NUMBERS, *range(20)]
    if field.enum_type:
        choices = list(field.enum_type.values_by_number)
    elif field.type == field.TYPE_STRING:
        choices = ["", "key", "value", "-", "1e999", "\\"]
        choices += [
            value for other in parts for own, value in other.ListFields() if own is field and type(value) is str
        ]
    elif field.type == field.TYPE_BOOL:
        choices = [True, False]
    with suppress(ValueError, TypeError, OverflowError):
        if field.is_repeated:
            getattr(part, field.name).append(chance.choice(choices))
        else:
            setattr(part, field.name, chance.choice(choices))
    return file.SerializePartialToString()


def _parts(message: Any) -> Iterator[Any]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for item in value if field.is_repeated else [value]:
                yield from _parts(item)
