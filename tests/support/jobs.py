"""Jobs for worker processes, which can only run what they can import."""

import os
import re
from pathlib import Path

from schemary.formats.errors import InvalidSchema

_kept = []


def refuse():
    raise InvalidSchema("not a schema", 3, 7)


def spin(pid_file=None):
    """Backtrack for ever in C, without releasing the interpreter's lock."""
    if pid_file:
        Path(pid_file).symlink_to(str(os.getpid()))
    re.match(r"(a+)+b", "a" * 80)


def signal_once(marker, number):
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid(), number)
    return "done"


def recurse():
    return recurse()


def hoard(size):
    _kept.append(bytes(size))
    return os.getpid()
