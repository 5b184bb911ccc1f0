"""A few bytes of shared memory that tell the processes on one SQLite file where its log ends."""

import mmap
import os

LATEST = 0
"""The nonce of the last commit. A writer sets it under the write lock, before it commits."""

UNSEEN = 1
"""The same nonce, until its writer acknowledges that commit or anyone reads it. Till then, nobody has acted on it."""

STEP = 2
"""That nonce XOR the one before it. Release 0.2.0 neither sets this nor clears `UNSEEN`, so its commits fit no step."""

NOTHING = -1
_SIZE = 24


def open_beacon(path: str) -> memoryview:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if os.fstat(descriptor).st_size < _SIZE:
            # Real bytes, since touching a hole in a mapped file kills the process when the disk is full.
            os.pwrite(descriptor, b"\xff" * _SIZE, 0)
        return memoryview(mmap.mmap(descriptor, _SIZE)).cast("q")
    finally:
        os.close(descriptor)


def dark_beacon() -> memoryview:
    """Matches no position."""
    return memoryview(bytearray(b"\xff" * _SIZE)).cast("q")
