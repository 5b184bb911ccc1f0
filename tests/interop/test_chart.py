"""The Helm chart, through helm and promtool. Its pods are run on loopback, with no container."""

import gzip
import json
import os
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from schemary.testing import free_port
from tests.e2e.docs.pages import ROOT
from tests.support.certificates import Authority
from tests.support.cli import PROGRAM
from tests.support.containers import KEY, Container, furnish, running, under
from tests.support.gateway import mock_cluster
from tests.support.security import ADMIN_PASSWORD
from tests.support.server import Http, record
from tests.support.services import eventually, missing

CHART = ROOT / "deploy/helm/schemary"
SECRETS = {"schemary": {"admin-password": ADMIN_PASSWORD, "secret-key": KEY}}
EVERYTHING = (
    "--set=gateway.enabled=true,gateway.upstream=kafka:9092,backup.enabled=true,registry.tls.existingSecret=tls,"
    "ingress.enabled=true,ingress.host=registry.example,route.enabled=true,"
    "monitoring.serviceMonitor=true,monitoring.alertRules=true,monitoring.dashboard=true"
)


def run(program, *arguments):
    if not shutil.which(program):
        missing(f"{program} is not installed. `.ci/run` shows how to get it.")
    result = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def render(*flags):
    objects = filter(None, yaml.safe_load_all(run("helm", "template", "schemary", CHART, *flags)))
    return {f"{one['kind']}/{one['metadata']['name']}": one for one in objects}


def pod_of(workload):
    return workload["spec"].get("jobTemplate", workload)["spec"]["template"]["spec"]


def container_of(root, workload, secrets, overrides=(), port=None):
    pod = pod_of(workload)
    return Container(root, pod["containers"][0]["args"], furnish(root, pod, secrets) | dict(overrides), port)


@pytest.mark.parametrize("store", ["sqlite", "postgres", "kafka"])
def test_the_chart_passes_lint(store):
    run("helm", "lint", "--strict", CHART, EVERYTHING, f"--set=registry.store={store}")


def test_the_plain_manifest_is_current():
    run("helm", "version")
    generated = runpy.run_path(str(ROOT / "scripts/manifest.py"))["manifest"]()
    assert (ROOT / "deploy/kubernetes.yaml").read_text() == generated, "Run scripts/manifest.py."


def test_promtool_accepts_the_rules_and_the_dashboards_queries(tmp_path):
    objects = render(EVERYTHING)
    rules = objects["PrometheusRule/schemary"]["spec"]
    panels = json.loads(objects["ConfigMap/schemary-dashboard"]["data"]["schemary.json"])["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    rules["groups"].append({"name": "panels", "rules": [{"record": f"q{n}", "expr": q} for n, q in enumerate(queries)]})
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    run("promtool", "check", "rules", tmp_path / "rules.yaml")


def test_on_openshift_no_pod_names_a_user():
    objects = render(EVERYTHING, "--api-versions=security.openshift.io/v1")
    for name in ("Deployment/schemary", "Deployment/schemary-gateway", "CronJob/schemary-backup"):
        assert pod_of(objects[name])["securityContext"].keys() == {"runAsNonRoot", "seccompProfile"}
    assert objects["Route/schemary"]["spec"]["tls"]["termination"] == "passthrough"


@pytest.mark.parametrize("value", ["registry.store=mysql", "registry.auth=", "gateway.upstream=", "backup.keep=0"])
def test_a_bad_value_is_named(value):
    with pytest.raises(AssertionError, match=f"{value.partition('=')[0]} must"):
        render(EVERYTHING, f"--set={value}")


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_the_registry_needs_a_sign_in_and_its_newest_backups_are_kept(tmp_path, store, postgres_url):
    objects = render(f"--set=registry.store={store},backup.enabled=true,backup.keep=2,registry.settings.audit_days=7")
    secrets = {"schemary": SECRETS["schemary"] | {"store": postgres_url}}
    job = pod_of(objects["CronJob/schemary-backup"])
    env = {name: under(tmp_path, value) for name, value in furnish(tmp_path, job, secrets).items()}
    env["PATH"] = f"{Path(PROGRAM).parent}:{os.defpath}"
    folder = Path(under(tmp_path, job["containers"][0]["workingDir"]))
    for year in (2001, 2002):
        (folder / f"registry-{year}.backup").touch()
    node = container_of(tmp_path, objects["Deployment/schemary"], secrets)
    with running(node):
        eventually(node.is_healthy, "the health check")
        assert Http(node.url).send("GET", "/subjects").status == 401
        node.register("orders-value", record("Order", "id"))
        subprocess.run(job["containers"][0]["command"], env=env, cwd=folder, check=True)
    older, newest = sorted(folder.iterdir())
    assert older.name == "registry-2002.backup"
    assert b"orders-value" in gzip.decompress(newest.read_bytes())


def test_the_gateway_reaches_a_registry_that_has_tls(tmp_path):
    objects = render(EVERYTHING, "--set=registry.auth=none,gateway.existingSecret=,gateway.brokerIds=null")
    authority = Authority(tmp_path)
    files = zip(("tls.crt", "tls.key", "ca.crt"), (*authority.issue("node"), authority.cert), strict=True)
    secrets = SECRETS | {"tls": {name: file.read_text() for name, file in files}}
    node = container_of(tmp_path / "registry", objects["Deployment/schemary"], secrets)
    workload, port = objects["Deployment/schemary-gateway"], free_port()
    spec = pod_of(workload)["containers"][0]
    assert {"name": "SCHEMARY_GATEWAY_REGISTRY", "value": "https://schemary.default.svc:8081"} in spec["env"]
    with mock_cluster(1) as upstream:
        addresses = {
            "UPSTREAM": upstream,
            "REGISTRY": f"https://127.0.0.1:{node.port}",
            "LISTEN": f"127.0.0.1:{free_port()}",
            "METRICS_LISTEN": f"127.0.0.1:{port}",
            "ADVERTISED_HOST": "127.0.0.1",
            "BROKER_PORT": f"1={free_port()}",
        }
        overrides = {f"SCHEMARY_GATEWAY_{name}": value for name, value in addresses.items()}
        gateway = container_of(tmp_path / "gateway", workload, secrets, overrides, port)
        with running(node, gateway):
            probes = [spec[name] for name in ("startupProbe", "livenessProbe", "readinessProbe")]
            eventually(lambda: all(map(gateway.passes, probes)), "the gateway's probes")
