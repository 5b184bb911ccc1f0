"""The image's program, run as the Dockerfile or a pod says, but on loopback and with no container."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from schemary.cli.gateway import gateway
from schemary.cli.serve import serve
from schemary.testing import free_port
from tests.e2e.docs.pages import ROOT
from tests.support.cli import PROGRAM
from tests.support.security import basic
from tests.support.server import Http
from tests.support.services import eventually, listening

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
IMAGE = dict(line.split(" ", 1) for line in DOCKERFILE.splitlines() if line and not line.startswith("#"))
"""The last of each instruction."""

KEY = "k" * 32


class Container(Http):
    """The image's program, with the absolute paths that it is given moved under `root`."""

    def __init__(self, root, arguments=None, env=None, port=None):
        self.port, self.process = port or free_port(), None
        super().__init__(f"http://127.0.0.1:{self.port}", basic("admin"))
        env = dict(pair.split("=", 1) for pair in shlex.split(IMAGE["ENV"])) | (env or {})
        settings = {param.envvar for param in serve.params} | {"SCHEMARY_ADMIN_PASSWORD"}
        settings |= {f"SCHEMARY_GATEWAY_{param.name.upper()}" for param in gateway.params}
        assert {name for name in env if name.startswith("SCHEMARY_")} <= settings
        assert json.loads(IMAGE["ENTRYPOINT"]) == ["schemary"]
        self.command = [PROGRAM, *(under(root, word) for word in arguments or json.loads(IMAGE["CMD"]))]
        self.env = {name: under(root, value) for name, value in env.items()}
        self.env |= {"SCHEMARY_HOST": "127.0.0.1", "SCHEMARY_PORT": str(self.port)}

    def passes(self, probe):
        return listening(self.port) and Http(self.url).send("GET", probe["httpGet"]["path"]).status == 200

    def is_healthy(self):
        _, script = json.loads(IMAGE["HEALTHCHECK"].partition("CMD")[2])
        assert f"COPY deploy/healthcheck.py {script.removesuffix('healthcheck.py')}" in DOCKERFILE
        command = [sys.executable, ROOT / "deploy/healthcheck.py", str(self.process.pid)]
        return subprocess.run(command, env=self.env, capture_output=True).returncode == 0


@contextmanager
def running(*containers):
    """All start at once, and each has to stop cleanly on SIGTERM."""
    with ExitStack() as stack:
        processes = []
        for container in containers:
            container.process = stack.enter_context(subprocess.Popen(container.command, env=container.env))
            processes.append(container.process)
            stack.callback(processes[-1].terminate)
        for container, process in zip(containers, processes, strict=True):
            eventually(lambda c=container, p=process: p.poll() is not None or listening(c.port), "the node to listen")
            assert process.poll() is None
        yield
    assert [process.returncode for process in processes] == [0] * len(processes)


def mount(root, path, text):
    file = root / path.removeprefix("/")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def furnish(root, pod, secrets):
    """Mounts a pod's volumes under `root`, and gives its container's variables."""
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for used in container["volumeMounts"]:
        (root / used["mountPath"].removeprefix("/")).mkdir(parents=True, exist_ok=True)
        if source := volumes[used["name"]].get("secret"):
            secret = secrets[source["secretName"]]
            for item in source.get("items") or [{"key": key, "path": key} for key in secret]:
                mount(root, f"{used['mountPath']}/{item['path']}", secret[item["key"]])
    env = {}
    for variable in container["env"]:
        source = variable.get("valueFrom", {}).get("secretKeyRef")
        env[variable["name"]] = secrets[source["name"]][source["key"]] if source else variable["value"]
    return env


def under(root, text):
    """An absolute path, or a SQLite URL of one, moved under `root`."""
    return re.sub("^(sqlite:///)?/", rf"\g<1>{root}/", text)
