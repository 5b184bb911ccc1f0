"""Running `schemary migrate`."""

import subprocess
from contextlib import contextmanager

import pytest

from tests.support.cli import PROGRAM, Cli
from tests.support.stub import Stub

# Below this path there is only Confluent's API, as in any other product.
PLAIN = "/apis/ccompat/v7"
either_api = pytest.mark.parametrize("suffix", ["", PLAIN], ids=["schemary", "other product"])


def trail(api):
    return api.get("/api/v1/audit?limit=1000")["entries"]


@contextmanager
def following(tmp_path, source, target, *flags):
    command = [PROGRAM, "migrate", "--from", source, "--to", target, "--follow", "--interval", "0.05", *flags]
    with subprocess.Popen(command, env=Cli(tmp_path).env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert b"following" in process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.kill()


class Relay(Stub):
    """One address for whichever registry is `behind` it. It hangs up on every write after the first `writes`."""

    def __init__(self, behind, writes=None):
        super().__init__()
        self.behind, self.writes = behind, writes

    def answer(self, request):
        if request.command != "GET" and self.writes is not None:
            if self.writes == 0:
                return None
            self.writes -= 1
        headers = {"Content-Type": "application/json"}
        reply = self.behind.send(request.command, request.path, request.body or None, headers)
        return reply.status, reply.text.encode()
