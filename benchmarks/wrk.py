"""Load from wrk on the last core, and nginx on the first as the most that this machine can answer."""

import json
import os
import random
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from schemary.testing import free_port
from tests.support.services import eventually, listening

FRESH = "QQfreshQQQQQ"
"""Becomes, in each request, digits that no earlier request had. The length stays the same."""

CORES = sorted(os.sched_getaffinity(0))

SCRIPT = f"""
local heads, sent = {{}}, 0
function init(args)
  local data = io.open(args[1], "rb"):read("*a")
  for request in data:gmatch("([^%z]+)%z") do
    local parts = {{}}
    for part in (request .. "{FRESH}"):gmatch("(.-){FRESH}") do table.insert(parts, part) end
    table.insert(heads, parts)
  end
  sent = tonumber(args[2])
end
function request()
  sent = sent + 1
  local parts = heads[1 + sent % #heads]
  return #parts == 1 and parts[1] or table.concat(parts, string.format("%012d", sent))
end
function done(summary, latency)
  local failed = summary.errors.status + summary.errors.read + summary.errors.write + summary.errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3, failed)
end
"""


class Result(NamedTuple):
    rate: float
    p99_ms: float
    failed: float


def on_core(core):
    return ["taskset", "--cpu-list", str(core)]


def encoded(method, path, body, headers):
    data = json.dumps(body) if body else ""
    fields = {"Host": "localhost", "Content-Type": "application/json", "Content-Length": len(data)} | headers
    return "".join([f"{method} {path} HTTP/1.1\r\n", *(f"{k}: {v}\r\n" for k, v in fields.items()), "\r\n", data, "\0"])


def run(url, requests, connections, seconds, headers):
    with started(url, requests, connections, seconds, headers) as process:
        return result_of(process)


@contextmanager
def started(url, requests, connections, seconds, headers):
    """wrk's process. An interrupt ends it early, with a result."""
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "load.lua"), Path(folder, "requests")
        script.write_text(SCRIPT)
        data.write_bytes(
            "".join(encoded(*request, headers) for request in random.sample(requests, len(requests))).encode()
        )
        options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}", "--timeout=30"]
        start = str(random.randrange(10**4) * 10**7)
        command = [*on_core(CORES[-1]), "wrk", *options, f"--script={script}", url, "--", data, start]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()


def result_of(process):
    output = process.communicate()[0]
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args, output)
    return Result(*map(float, output.splitlines()[-1].split()))


@contextmanager
def nginx():
    """Answers anything with a reply as long as a small schema's."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        site = f"listen 127.0.0.1:{port}; access_log off; keepalive_requests 1000000000; return 200 {'a' * 1400};"
        Path(folder, "conf").write_text(f"pid {folder}/pid; events {{ }} http {{ server {{ {site} }} }}")
        command = ["nginx", "-e", "stderr", "-c", f"{folder}/conf", "-g", "daemon off; master_process off;"]
        with subprocess.Popen([*on_core(CORES[0]), *command]) as process:
            try:
                eventually(lambda: listening(port), "nginx")
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()
