"""Nodes started as the Dockerfile and deploy/ start them, but on loopback and with no container."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from schemary.cli.serve import serve
from schemary.testing import free_port
from tests.e2e.docs.pages import ROOT
from tests.support.cli import PROGRAM
from tests.support.security import ADMIN_PASSWORD, Receiver, basic
from tests.support.server import Http, record
from tests.support.services import eventually, listening

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
IMAGE = dict(line.split(" ", 1) for line in DOCKERFILE.splitlines() if line and not line.startswith("#"))
"""The last of each instruction."""

KEY = "k" * 32


class Container(Http):
    """The image's program, with the absolute paths that it is given moved under `root`."""

    def __init__(self, root, arguments=None, env=None):
        self.port = free_port()
        super().__init__(f"http://127.0.0.1:{self.port}", basic("admin"))
        env = dict(pair.split("=", 1) for pair in shlex.split(IMAGE["ENV"])) | (env or {})
        settings = {param.envvar for param in serve.params} | {"SCHEMARY_ADMIN_PASSWORD"}
        assert {name for name in env if name.startswith("SCHEMARY_")} <= settings
        assert json.loads(IMAGE["ENTRYPOINT"]) == ["schemary"]
        self.command = [PROGRAM, *(re.sub("^/", f"{root}/", word) for word in arguments or json.loads(IMAGE["CMD"]))]
        self.env = {name: re.sub("^/", f"{root}/", value) for name, value in env.items()}
        self.env |= {"SCHEMARY_HOST": "127.0.0.1", "SCHEMARY_PORT": str(self.port)}

    def passes(self, probe):
        return listening(self.port) and Http(self.url).send("GET", probe["httpGet"]["path"]).status == 200

    def is_healthy(self):
        _, flag, code = json.loads(IMAGE["HEALTHCHECK"].partition("CMD")[2])
        assert "SCHEMARY_PORT" in code, "It would go to a port that this test does not own."
        return subprocess.run([sys.executable, flag, code], env=self.env, capture_output=True).returncode == 0


@contextmanager
def running(*containers):
    """All start at once, and each has to stop cleanly on SIGTERM."""
    with ExitStack() as stack:
        processes = []
        for container in containers:
            processes.append(stack.enter_context(subprocess.Popen(container.command, env=container.env)))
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


def require_sign_in_and_shared_state(writer, reader):
    """The webhook shows that the secret key is usable."""
    assert Http(writer.url).send("GET", "/subjects").status == 401
    with Receiver() as receiver:
        writer.ok("POST", "/api/v1/webhooks", {"name": "hook", "url": receiver.url})
        writer.register("orders-value", record("Order", "id"))
        assert reader.get("/subjects") == ["orders-value"]
        eventually(lambda: receiver.events, "a delivery")
        writer.ok("DELETE", "/api/v1/webhooks/hook")


@pytest.mark.parametrize("source", re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.M))
def test_the_build_copies_only_what_is_there_and_not_ignored(source):
    let_through = re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    assert [name for name in source.split() if name not in let_through or not (ROOT / name).exists()] == []


def test_the_image_keeps_its_data_in_the_volume(tmp_path):
    node = Container(tmp_path, env={"SCHEMARY_ADMIN_PASSWORD": ADMIN_PASSWORD})
    with running(node):
        eventually(node.is_healthy, "the health check")
        require_sign_in_and_shared_state(node, node)
    assert [path.name for path in tmp_path.iterdir()] == [IMAGE["VOLUME"].strip("/")]
    assert int(IMAGE["USER"]) > 0


def test_the_compose_file_serves_from_postgresql(tmp_path, postgres_url):
    values = {"SCHEMARY_ADMIN_PASSWORD": ADMIN_PASSWORD, "POSTGRES_PASSWORD": "pg"}
    text = re.sub(r"\$\{(\w+):\?.*\}", lambda name: values[name[1]], (ROOT / "deploy/compose.yaml").read_text())
    services = yaml.safe_load(text)["services"]
    env, database = services["registry"]["environment"], services["database"]["environment"]
    assert env["SCHEMARY_STORE"] == "postgresql://{0}@database/{0}".format(database["POSTGRES_USER"])
    assert env["PGPASSWORD"] == database["POSTGRES_PASSWORD"]
    for secret in services["registry"]["secrets"]:
        mount(tmp_path, f"/run/secrets/{secret}", KEY)
    node = Container(tmp_path, env=env | {"SCHEMARY_STORE": postgres_url})
    with running(node):
        eventually(node.is_healthy, "the health check")
        require_sign_in_and_shared_state(node, node)


def test_the_manifests_replicas_start_together_on_a_new_topic(tmp_path, kafka_url):
    deployment = next(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))["spec"]
    pod = deployment["template"]["spec"]
    (spec,) = pod["containers"]
    secret = {"store": kafka_url, "admin-password": ADMIN_PASSWORD, "secret-key": KEY}
    env = {variable["name"]: secret[variable["valueFrom"]["secretKeyRef"]["key"]] for variable in spec["env"]}
    folders = {used["name"]: used["mountPath"] for used in spec["volumeMounts"]}
    for volume in pod["volumes"]:
        for item in volume.get("secret", {}).get("items", ()):
            mount(tmp_path, f"{folders[volume['name']]}/{item['path']}", secret[item["key"]])
    nodes = [Container(tmp_path, spec["args"], env) for _ in range(deployment["replicas"])]
    with running(*nodes):
        eventually(lambda: all(node.passes(spec["startupProbe"]) for node in nodes), "the start-up probes")
        assert all(node.passes(spec[probe]) for node in nodes for probe in ("livenessProbe", "readinessProbe"))
        require_sign_in_and_shared_state(nodes[0], nodes[-1])
    assert [path.name for path in tmp_path.iterdir()] == ["etc"], "The root file system is read-only."
