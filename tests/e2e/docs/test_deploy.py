"""Nodes started as the Dockerfile and deploy/ start them, but on loopback and with no container."""

import json
import re

import pytest
import yaml

from schemary.testing import free_port
from tests.e2e.docs.pages import ROOT
from tests.support.certificates import Authority
from tests.support.containers import DOCKERFILE, IMAGE, KEY, Container, furnish, mount, running
from tests.support.gateway import mock_cluster
from tests.support.security import ADMIN_PASSWORD, Receiver
from tests.support.server import Http, record
from tests.support.services import eventually

MONITORING = ROOT / "deploy/helm/schemary/files"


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
    objects = {one["kind"]: one for one in yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())}
    deployment = objects["Deployment"]["spec"]
    pod = deployment["template"]["spec"]
    (spec,) = pod["containers"]
    env = furnish(
        tmp_path, pod, {"schemary": {"store": kafka_url, "admin-password": ADMIN_PASSWORD, "secret-key": KEY}}
    )
    nodes = [Container(tmp_path, spec["args"], env) for _ in range(deployment["replicas"])]
    with running(*nodes):
        eventually(lambda: all(node.passes(spec["startupProbe"]) for node in nodes), "the start-up probes")
        assert all(node.passes(spec[probe]) for node in nodes for probe in ("livenessProbe", "readinessProbe"))
        require_sign_in_and_shared_state(nodes[0], nodes[-1])
    assert {path.name for path in tmp_path.iterdir()} == {"etc", "tmp"}, "The root file system is read-only."


@pytest.mark.parametrize("mutual", [False, True])
def test_the_health_check_follows_tls_in_flags_and_in_a_file(tmp_path, mutual):
    authority = Authority(tmp_path)
    identity = authority.issue("node")
    mount(tmp_path, "/schemary.toml", f'tls_key = "{identity.key}"\n' + mutual * f'tls_client_ca = "{authority.cert}"')
    arguments = ["serve", f"--tls-cert={identity.cert}", "--config", "/schemary.toml"]
    node = Container(tmp_path, arguments)
    with running(node):
        eventually(node.is_healthy, "the health check")


def test_the_health_check_fails_while_the_store_is_away(tmp_path):
    node = Container(tmp_path, ["serve", "--store", f"postgresql://schemary@127.0.0.1:{free_port()}/registry"])
    with running(node):
        assert not node.is_healthy()


@pytest.fixture(scope="module")
def gateway_arguments(schemary_session_registry):
    with mock_cluster(1) as upstream:
        yield ["gateway", "--upstream", upstream, "--registry", schemary_session_registry.url]


def gateway_container(root, arguments, *, metrics):
    port, other = free_port(), free_port()
    addresses = ["--listen", f"127.0.0.1:{other if metrics else port}", "--broker-port", f"1={free_port()}"]
    env = {"SCHEMARY_GATEWAY_METRICS_LISTEN": f"127.0.0.1:{port}"} if metrics else {}
    container = Container(root, [*arguments, *addresses], env, port)
    container.env["SCHEMARY_PORT"] = str(free_port())
    return container


@pytest.mark.parametrize("metrics", [False, True])
def test_the_health_check_works_for_a_gateway(tmp_path, gateway_arguments, metrics):
    gateway = gateway_container(tmp_path, gateway_arguments, metrics=metrics)
    with running(gateway):
        eventually(gateway.is_healthy, "the health check")


def test_every_metric_in_the_alert_rules_and_the_dashboard_exists(tmp_path, api, gateway_arguments):
    rules = [
        rule for group in yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"] for rule in group["rules"]
    ]
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    queries = [one["expr"] for one in rules + targets] + [one["query"] for one in dashboard["templating"]["list"]]
    named = set(re.findall(r"schemary_\w+", " ".join(queries)))
    api.get("/subjects")
    gateway = gateway_container(tmp_path, gateway_arguments, metrics=True)
    with running(gateway):
        served = api.send("GET", "/metrics").text + Http(gateway.url).send("GET", "/metrics").text
    # A counter with labels has only its TYPE line until it first counts.
    existing = set(re.findall(r"^(?:# TYPE )?(schemary_\w+)", served, re.M))
    assert len(named) > 10
    assert named - existing == set()
