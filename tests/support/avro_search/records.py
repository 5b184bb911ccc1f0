"""Random records as bytes, and bytes as values. A union's value is a pair of its branch and the value."""

import io
import struct

FLOATS = {"float": struct.Struct("<f"), "double": struct.Struct("<d")}
STORED = {
    "time": [0, 3_600_123],
    "decimal": [b"\x07\x4f", b"\x01"],
    "big-decimal": [b"\x04\x07\x4f\x04"],
    "uuid": [b"0d9e8f7a-7d4a-4e9b-a6c5-1b0d9e8f7a62"],
    "json": [b'{"a": 1}'],
}


def _long(number):
    number, data = (number << 1) ^ (number >> 63), bytearray()
    while number > 127:
        data.append(number & 127 | 128)
        number >>= 7
    return bytes([*data, number])


def random_record(dice, node, depth=0):
    """Raises `RecursionError` for a type that has no value."""
    kind = node["type"]
    if depth > 20:
        raise RecursionError
    if kind == "record":
        return b"".join(random_record(dice, field["of"], depth + 1) for field in node["fields"])
    if kind == "union":
        index = dice.randrange(len(node["branches"])) if depth < 8 else 0
        return _long(index) + random_record(dice, node["branches"][index], depth + 1)
    if kind in ("array", "map"):
        key = b"\2k" if kind == "map" else b""
        return (b"\2" + key + random_record(dice, node["of"], depth + 1) if depth < 6 else b"") + b"\0"
    if kind in FLOATS:
        return FLOATS[kind].pack(dice.randrange(4000) / 4)
    if kind == "enum":
        return _long(dice.randrange(len(node["symbols"])))
    if kind in ("null", "boolean", "fixed"):
        size = node.get("size", int(kind == "boolean"))
        return bytes(dice.randrange(2 if kind == "boolean" else 128) for _ in range(size))
    choices = STORED.get((node.get("sense") or " ").partition(" ")[0])
    if kind in ("int", "long"):
        most = {"int8": 127, "int16": 32767}.get(node.get("props", {}).get("connect.type"), 900_000)
        return _long(dice.choice(choices or [-1, most, dice.randrange(most)]))
    text = dice.choice(choices or [b"", b"word %d" % dice.randrange(1000)])
    return _long(len(text)) + text


def decode(node, data):
    stream = io.BytesIO(data)
    value = _read(node, stream)
    assert not stream.read()
    return value


def _read_long(stream):
    number = shift = 0
    while True:
        (byte,) = stream.read(1)
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            return (number >> 1) ^ -(number & 1)


def _read(node, stream):
    kind = node["type"]
    if kind == "record":
        return {field["name"]: _read(field["of"], stream) for field in node["fields"]}
    if kind == "union":
        branch = node["branches"][_read_long(stream)]
        return branch, _read(branch, stream)
    if kind in ("array", "map"):
        items = []
        while count := _read_long(stream):
            for _ in range(count):
                key = stream.read(_read_long(stream)).decode() if kind == "map" else None
                items.append((key, _read(node["of"], stream)))
        return dict(items) if kind == "map" else [item for _, item in items]
    if kind in FLOATS:
        return FLOATS[kind].unpack(stream.read(FLOATS[kind].size))[0]
    if kind in ("null", "boolean"):
        return None if kind == "null" else stream.read(1) == b"\1"
    if kind in ("int", "long", "enum"):
        return node["symbols"][_read_long(stream)] if kind == "enum" else _read_long(stream)
    return stream.read(node["size"] if kind == "fixed" else _read_long(stream)).decode("latin-1")
