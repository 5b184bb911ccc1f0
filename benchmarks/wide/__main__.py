"""Each feature through each interface, at a tenth of the usual size, the usual size and ten times that. Needs Linux.

Times are milliseconds of CPU, of the command and the servers together, so a busy machine changes them little. The
first run meets cold caches. Features that need Kafka have benchmarks of their own.
"""

import argparse
import os
import re
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.wide.cases import CASES
from benchmarks.wide.scene import USUAL, Scene

SLOW_MILLISECONDS = 2000
"""A step that takes longer is not run again."""


def used(pid):
    """In milliseconds, by a process's descendants, those that have ended too."""
    total = 0
    with suppress(OSError):
        ended = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        total += 1000 * sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")
        for task in Path(f"/proc/{pid}/task").iterdir():
            total += sum(map(used, (task / "children").read_text().split()))
            total += 0 if pid == "self" else int((task / "schedstat").read_text().split()[0]) / 1e6
    return total


def timed(step):
    before = used("self")
    step()
    return used("self") - before


def measure(scale, names):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        scene = Scene(stack, Path(folder), scale)
        print(", ".join(f"{number:,} {name}" for name, number in scene.size.items()), flush=True)
        for name in names:
            first = timed(CASES[name](scene))
            again = f"{timed(CASES[name](scene)):9,.1f}" if first < SLOW_MILLISECONDS else ""
            print(f"  {name:36}{first:9,.1f}{again}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1, 10], help=f"multiples of {USUAL}")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the cases whose names match")
    options = parser.parse_args()
    print(f"  {'Milliseconds of CPU':36}{'first':>9}{'again':>9}")
    for scale in options.scales:
        measure(scale, [name for name in CASES if re.search(options.only, name)])


if __name__ == "__main__":
    main()
