"""Programs in other languages, which take and give lines of JSON."""

import json
import shutil
import subprocess
from contextlib import contextmanager

from tests.support.java import BUILD
from tests.support.services import missing


class Lines:
    def __init__(self, process):
        self._process = process

    def send(self, request):
        print(json.dumps(request), file=self._process.stdin, flush=True)

    def receive(self):
        line = self._process.stdout.readline()
        assert line, f"{self._process.args[0]} exited with {self._process.wait()}"
        return json.loads(line)

    def ask(self, request):
        self.send(request)
        return self.receive()


@contextmanager
def running(*command):
    """Its standard error goes to pytest, which shows it if a test fails."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(list(map(str, command)), **pipes) as process:
        try:
            yield Lines(process)
        finally:
            process.kill()


def go_program(folder, output):
    """Go's own cache makes every build but the first quick."""
    if not shutil.which("go"):
        missing("This needs Go, 1.24 or later, and a C compiler. On Debian or Ubuntu: apt-get install golang-go gcc")
    subprocess.run(["go", "build", "-buildvcs=false", "-o", output, "."], cwd=folder, check=True)
    return output


def npm_modules(package, worker_id):
    """The folder whose node_modules has the package."""
    if not (shutil.which("node") and shutil.which("npm")):
        missing("This needs Node.js and npm. On Debian or Ubuntu: apt-get install nodejs npm")
    folder = BUILD / f"{package}-{worker_id}"
    if not (folder / "node_modules" / ".package-lock.json").exists():
        options = "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"
        subprocess.run(["npm", "install", "--prefix", folder, *options, package], check=True)
    return folder
