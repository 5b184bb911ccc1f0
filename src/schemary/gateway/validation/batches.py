"""Open a record batch, whatever its compression, within a limit on size."""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import cramjam
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.util import decode_varint_py

from schemary.gateway.proxy.wire import Malformed, Reader

_HEADER = struct.Struct(">8xi4xb4xh20xqhii")
_LENGTH_AT, _ATTRIBUTES_END, _COMPRESSION_MASK = 12, 23, 7
_XERIAL_MAGIC, _XERIAL_HEADER_SIZE = b"\x82SNAPPY\0", 16
_FREE_SNAPPY_BLOCKS, _BYTES_PER_SNAPPY_BLOCK = 1024, 64
_RECORDS_PER_RUN = 256
_MAX_HEADERS = 1_000_000
"""In one record. A header can be two bytes, and takes about 70 once it is read."""


class BatchHeader(NamedTuple):
    length: int
    magic: int
    attributes: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    records: int


def read_header(data: memoryview) -> BatchHeader | None:
    """None unless the data is exactly one batch in the format of Kafka 0.11 and later."""
    if len(data) < _HEADER.size:
        return None
    header = BatchHeader(*_HEADER.unpack_from(data))
    return header if header.magic == 2 and header.length == len(data) - _LENGTH_AT else None


def fingerprint(data: bytes | memoryview) -> bytes:
    """The header, which has the checksum, and an idempotent producer's ID and sequence."""
    return bytes(data[: _HEADER.size])


def uncompressed(data: memoryview, header: BatchHeader, limit: int) -> bytes | memoryview | None:
    """The batch as it would be without compression, but for its length and checksum, which `records` does not read.

    None if decompressing gives more than `limit` bytes.
    """
    compression = header.attributes & _COMPRESSION_MASK
    if not compression:
        return data
    if compression not in _DECOMPRESSORS:
        raise Malformed(f"a batch has the unknown compression type {compression}")
    start = bytearray(data[: _HEADER.size])
    start[_ATTRIBUTES_END - 1] &= ~_COMPRESSION_MASK
    try:
        plain = _DECOMPRESSORS[compression](data[_HEADER.size :], limit)
    except (zlib.error, cramjam.DecompressionError) as error:
        raise Malformed(f"a batch cannot be decompressed: {error}") from error
    return None if plain is None else b"".join((start, plain))


def records(batch: bytes | memoryview, topic: str) -> Iterator[Any]:
    """Raises `Malformed` on nearing a corrupt record, and if bytes are left after the last one."""
    return chain.from_iterable(runs_of_records(batch, topic))


def runs_of_records(batch: bytes | memoryview, topic: str) -> Iterator[list[Any]]:
    """As `records`. Resuming a generator for each record would cost a tenth of checking its ID."""
    try:
        # Each `islice` would ask the parser for an iterator again, which it refuses once it has begun.
        parsed: Iterator[Any] = chain(DefaultRecordBatch(batch))
        size = _RECORDS_PER_RUN
        if len(batch) > 2 * _MAX_HEADERS:
            parsed, size = _with_headers_counted(batch, parsed), 1
        while run := list(islice(parsed, size)):
            yield run
            if len(run) < size:
                return
    # aiokafka does not document its errors. Only the parsing runs here: the caller's errors never enter a generator.
    except Exception as error:
        raise Malformed(f"a batch for {topic} cannot be read: {error!r}") from error


def _with_headers_counted(batch: bytes | memoryview, parsed: Iterable[Any]) -> Iterator[Any]:
    """Keeps one record ahead of the parser, which has no limit of its own."""
    position = _count_headers(batch, _HEADER.size)
    for record in parsed:
        yield record
        if position < len(batch):
            position = _count_headers(batch, position)


def _count_headers(batch: bytes | memoryview, position: int) -> int:
    """Return where the next record starts."""
    size, position = decode_varint_py(batch, position)
    end: int = position + size
    for _ in ("attributes", "timestamp", "offset"):
        position = decode_varint_py(batch, position)[1]
    for _ in ("key", "value"):
        length, position = decode_varint_py(batch, position)
        position += max(length, 0)
    if decode_varint_py(batch, position)[0] > _MAX_HEADERS:
        raise ValueError(f"a record has more than {_MAX_HEADERS:,} headers")
    return end


def _gzip(data: memoryview, limit: int) -> bytes | None:
    stream = zlib.decompressobj(wbits=31)
    plain = stream.decompress(data, limit + 1)
    if len(plain) > limit:
        return None
    if not stream.eof or stream.unused_data:
        raise zlib.error("it is not one whole gzip stream")
    return plain


def _snappy(data: memoryview, limit: int) -> bytes | None:
    blocks = [data]
    if data[: len(_XERIAL_MAGIC)] == _XERIAL_MAGIC:
        reader, blocks = Reader(bytes(data), _XERIAL_HEADER_SIZE), []
        while reader.position < len(data):
            blocks.append(data[reader.skip(reader.int32()) : reader.position])
            # Java's blocks hold a kilobyte or more. Countless tiny ones would cost far more than their size.
            if len(blocks) > _FREE_SNAPPY_BLOCKS + len(data) // _BYTES_PER_SNAPPY_BLOCK:
                raise Malformed("a snappy batch has too many blocks")
    if sum(cramjam.snappy.decompress_raw_len(block) for block in blocks) > limit:
        return None
    return b"".join(cramjam.snappy.decompress_raw(block) for block in blocks)


def _of_unknown_size(codec: Any) -> Callable[[memoryview, int], memoryview | None]:
    def decompress(data: memoryview, limit: int) -> memoryview | None:
        size = min(len(data) * 8 + 4096, limit)
        while True:
            output = bytearray(size)
            try:
                return memoryview(output)[: codec.decompress_into(data, output)]
            except cramjam.DecompressionError as error:
                if "failed to write whole buffer" not in str(error):
                    raise
            if size >= limit:
                return None
            size = min(size * 4, limit)

    return decompress


_DECOMPRESSORS: dict[int, Callable[[memoryview, int], bytes | memoryview | None]] = {
    1: _gzip,
    2: _snappy,
    3: _of_unknown_size(cramjam.lz4),
    4: _of_unknown_size(cramjam.zstd),
}
