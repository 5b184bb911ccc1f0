"""What a fuzzer is made of."""

import atexit
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from random import Random
from tempfile import NamedTemporaryFile, gettempdir
from typing import NamedTuple

OUT = Path(gettempdir(), "schemary-fuzz")
FOLDERS = {"AVRO": "avro", "PROTOBUF": "proto", "JSON": "json-schema"}
"""Of the seeds, by format."""


class Target(NamedTuple):
    run: Callable[[bytes], None]
    """Whatever this raises is a find."""
    seeds: Sequence[bytes]
    mutate: Callable[[bytes, Random], bytes | None] | None = None
    """An edit that knows the grammar. Without one, or if it gives None, libFuzzer edits the bytes."""
    longest: int = 16_384
    """In bytes, unless `--longest` is given."""


@cache
def key_file() -> Path:
    """For `--secret-key-file`. The key is always the same, so that kept inputs still decrypt."""
    with NamedTemporaryFile("w", suffix=".key", delete=False) as file:
        file.write("k" * 32)
    atexit.register(os.remove, file.name)
    return Path(file.name)


def seed_files(folder: str) -> list[bytes]:
    return [file.read_bytes() for file in sorted((Path(__file__).parent / "seeds" / folder).iterdir())]
