"""Every fenced example is run, page by page and in order, or is in NOT_RUN with the reason and a lesser check."""

import asyncio
import json
import re
import shlex
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest
import yaml

from schemary.cli.ci.workflow import workflow_text
from schemary.store.urls import store_at
from tests.e2e.docs.pages import MANUAL, ROOT, examples
from tests.support.apicurio import V3, v2_export
from tests.support.consoles import Visitor
from tests.support.security import bearer
from tests.support.server import Http, record
from tests.support.services import eventually

REGISTER = "schemary registry schema create orders-value --schema examples/order-v1.avsc"


def make_has_the_target(_, text):
    assert re.search(rf"^{text.split()[1]}:", (ROOT / "Makefile").read_text(), re.M)


def the_extras_exist(_, text):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.search(r"\[(.*)\]", text)[1].split(",")) <= set(extras)


def the_module_has_the_flags(_, text):
    module = ROOT / text.split()[2].replace(".", "/")
    source = (module / "__main__.py" if module.is_dir() else module.with_suffix(".py")).read_text()
    assert [word for word in shlex.split(text) if word.startswith("--") and f'"{word}"' not in source] == []


def the_urls_parse(_, text):
    assert all(store_at(url).location for url in text.split())


def the_converters_url_answers(box, text):
    url = re.search(r"registry\.url=(.*)", text)[1]
    box.run(f"curl {url}/{'search/artifacts' if 'apicurio' in text else 'subjects'}")


def the_registry_takes_the_schema(box, text):
    url = re.search(r'"schema.registry.url", "(.*)"', text)[1]
    file = re.search(r'new File\("(.*?)"\)', text)[1]
    box.run(f"schemary registry schema create orders-value --schema {file}")
    box.run(f"curl {url}/subjects/orders-value/versions", "[1]")


# How the example begins, why it cannot run here, and what is checked instead.
NOT_RUN = {
    "make ": ("It installs, and is what runs these tests", make_has_the_target),
    "pip install": ("It needs a package index", the_extras_exist),
    "value.converter=": ("It needs Kafka Connect", the_converters_url_answers),
    "import io.confluent.": ("Confluent's serializers are not in Maven Central", the_registry_takes_the_schema),
    "postgresql://": ("It needs two servers with TLS", the_urls_parse),
    "kafka://": ("The tests' broker has neither SASL nor TLS", the_urls_parse),
    "python -m fuzz": ("It takes minutes, and needs atheris", the_module_has_the_flags),
    "python -m tests.e2e.cluster": ("It takes minutes; tests/e2e/cluster has short runs", the_module_has_the_flags),
    "python -m tests.e2e.standby": ("It takes minutes; tests/e2e/standby has a short run", the_module_has_the_flags),
    " Confluent   Apicurio": ("It is a diagram", lambda *_: None),
}


def run_python(box, text):
    box.write("example.py", box.local(text))
    command = [sys.executable, *(["-m", "pytest"] if "def test_" in text else []), "example.py"]
    done = subprocess.run(command, cwd=box.folder, env=box.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def refuses_a_breaking_edit(box, command):
    box.run(f"cp examples/order-v1.avsc schemas/order.avsc && {command}")
    assert "currency" in box.run(f"cp examples/order-v2.avsc schemas/order.avsc && ! {command}")


def is_the_offered_workflow(box, text):
    assert yaml.safe_load(text) == yaml.safe_load(workflow_text())


def run_gitlab_job(box, text):
    box.env["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = "origin/main"
    box.run(script := yaml.safe_load(text)["schemas"]["script"])
    refuses_a_breaking_edit(box, script.removesuffix(" > schemas.xml"))


def run_hook(box, text):
    (used,) = yaml.safe_load(text)[0]["hooks"]
    (hook,) = (h for h in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()) if h["id"] == used["id"])
    refuses_a_breaking_edit(box, " ".join([hook["entry"], *used["args"], "schemas/order.avsc"]))


def write_layout(box, text):
    for path in re.findall(r"^\S+\.(?:avsc|proto)", text, re.M):
        box.write(f"layout/{path}", record("Order", "id") if path.endswith("avsc") else "message Money {}")


def apply_manifest(box, text):
    box.write("layout/schemary.yaml", text)
    box.run("schemary apply layout --schema-context .prod")
    latest = Http(box.url).get("/subjects/:.prod:orders-value/versions/latest")
    assert latest["metadata"]["properties"]["owner"] == "payments"


def is_as_declared(box, text):
    box.write("billing/schemary.yaml", text)
    box.write("billing/billing-reader.avsc", (box.folder / "examples/billing-reader.avsc").read_text())
    box.run("schemary plan billing --prune", "No changes.")


def is_what_init_wrote(box, text):
    assert yaml.safe_load(text) == yaml.safe_load((box.folder / "shop/schemary.yaml").read_text())
    box.run("schemary plan shop --schema-context .shop", "No changes.")
    # The page's next section starts from a registry without them.
    for subject in ("orders-value", "payments-value", "shop%2Fmoney.proto"):
        Http(box.url).purge(f":.shop:{subject}")


def use_topics_file(box, text):
    box.write("topics.yaml", text)
    addresses = "--upstream kafka:9092 --listen 127.0.0.1:19092 --registry http://127.0.0.1:8081"
    box.run(f"schemary gateway {addresses} --topics-file topics.yaml")
    assert "INVALID_RECORD" in box.run("! echo plain | schemary topic produce orders -X brokers=127.0.0.1:19092")


def register_with_rules(box, text):
    def status(field):
        schema = json.dumps({"type": "record", "name": "Person", "fields": [{"name": field, "type": "int"}]})
        body = {"schema": schema, "ruleSet": json.loads(text)}
        return Http(box.url).send("POST", f"/subjects/by-{field}/versions", body).status

    assert (status("age"), status("height")) == (200, 422)


def start_as_an_agents_host(box, text):
    from mcp import Client, StdioServerParameters

    env = {"SCHEMARY_REGISTRY_HOSTS": box.url} | box.env

    async def search():
        server = StdioServerParameters(**json.loads(text)["mcpServers"]["schemary"], env=env, cwd=box.folder)
        async with Client(server) as client:
            return await client.call_tool("search", {})

    with ThreadPoolExecutor(1) as thread:
        assert "total" in thread.submit(asyncio.run, search()).result().structured_content


def compare_with_a_real_incident(box, text):
    Visitor(box.url).ok("/alerts/local/starters")
    box.run("schemary registry mode set --global --mode READONLY")
    (real,), shown = eventually(lambda: box.receiver.events, "the webhook"), json.loads(text)
    assert (set(real), real["action"], set(real["after"])) == (set(shown), shown["action"], set(shown["after"]))


# How a block that is neither shell nor Python begins, and what puts it to use.
USES = {
    "name: Schemas": is_the_offered_workflow,
    "schemas:\n  rules:": run_gitlab_job,
    "- repo:": run_hook,
    "schemary.yaml ": write_layout,
    "store = ": lambda box, text: box.write("schemary.toml", box.local(text)),
    "config:": apply_manifest,
    "consumers:": is_as_declared,
    "roots:": is_what_init_wrote,
    "enable_schema_id_validation:": use_topics_file,
    '{"domainRules"': register_with_rules,
    '{"mcpServers"': start_as_an_agents_host,
    '{\n  "id"': compare_with_a_real_incident,
}


@contextmanager
def the_demo(box):
    box.run("schemary serve --demo")
    yield


@contextmanager
def a_quick_watch(box):
    box.run("schemary serve --alert-seconds 0.1")
    yield


@contextmanager
def an_apicurio(box):
    """Played by a Schemary, with IDs that no other registry here has."""
    export = v2_export(("billing", "invoice", "1", 100, 100, record("Invoice", "id")))
    Http(box.third.url).ok("POST", f"{V3}/admin/import", export, {"Content-Type": "application/zip"})
    yield
    assert Http(box.second.url).get("/schemas/ids/100/subjects") == ["billing:invoice"]


@contextmanager
def registries_to_leave(box):
    box.run(REGISTER)
    with an_apicurio(box):
        box.run("curl -o export.zip http://apicurio:8080/apis/registry/v3/admin/export")
        yield
    assert Http(box.second.url).get("/schemas/ids/1/subjects") == ["orders-value"]


@contextmanager
def something_to_back_up(box):
    box.run(REGISTER)
    yield
    assert [Http(box.url).get(f"/subjects/orders-value/versions/{number}")["id"] for number in (1, 2)] == [1, 7]
    box.run("schemary serve --store postgresql://schemary@db/registry")
    assert Http(box.url).get("/subjects") == ["orders-value"]


@contextmanager
def a_repository_and_something_to_pull(box):
    box.write("shop/proto/shop/money.proto", 'syntax = "proto3"; package shop; message Money { int64 units = 1; }')
    order = 'syntax = "proto3"; package shop; import "shop/money.proto"; message Order { Money total = 1; }'
    box.write("shop/proto/shop/order.proto", order)
    box.write("shop/avro/payments-value.avsc", record("Payment", "id"))
    box.run("git init -q shop")
    box.run(REGISTER)
    yield


@contextmanager
def a_record_arrives(box):
    yield
    box.run("schemary topic consume orders --use-schema-registry -o :end -f %v", '{"id":1,"total":9.5}')


@contextmanager
def the_topic_is_validated(box):
    yield
    assert Http(box.url).get("/api/v1/topics/orders")["settings"] == {"redpanda.value.schema.id.validation": "true"}


@contextmanager
def a_secret_key(box):
    box.write("secret.key", "k" * 32)
    yield
    box.run('curl -u "admin:$PASSWORD" http://127.0.0.1:8081/subjects')


@contextmanager
def a_repository(box):
    box.run("git init -q && mkdir schemas && cp examples/order-v1.avsc schemas/order.avsc && git add schemas")
    box.run("git -c user.name=a -c user.email=a commit -qm a && git update-ref refs/remotes/origin/main @")
    yield


@contextmanager
def an_rpk_profile(box):
    profile = f"{{name: prod, schema_registry: {{addresses: ['{box.url}']}}}}"
    box.write(".config/rpk/rpk.yaml", f"version: 7\ncurrent_profile: prod\nprofiles: [{profile}]\n")
    yield


@contextmanager
def a_certificate(box):
    cert, key = box.ca.issue("cert")
    key.rename(cert.with_name("key.pem"))
    yield
    token = box.issuer.token("ann", realm_access={"roles": ["registry-admin"]})
    assert Http(box.url, bearer(token)).send("GET", "/security/acls").status == 200


@contextmanager
def two_regions(box):
    box.env |= {"SCHEMARY_USER": "admin", "SCHEMARY_PASS": box.env["PASSWORD"]}
    yield
    for region, role in (("east", "a primary"), ("west", "a read-only standby")):
        assert role in box.run(f"schemary standby status -X registry.hosts=https://{region}:8081")
        assert "orders-value" in box.run(f"schemary registry subject list -X registry.hosts=https://{region}:8081")


# What a page takes for granted, and what has to be true after its examples.
SCENES = {
    "README.md": the_demo,
    "alerts.md": a_quick_watch,
    "apicurio.md": an_apicurio,
    "backups.md": something_to_back_up,
    "ci.md": a_repository,
    "cli.md": an_rpk_profile,
    "confluent.md": a_record_arrives,
    "evolving.md": a_repository,
    "gateway.md": the_topic_is_validated,
    "git.md": a_repository_and_something_to_pull,
    "migrating.md": registries_to_leave,
    "running.md": a_secret_key,
    "security.md": a_certificate,
    "standby.md": two_regions,
}


def entry_for(example, table):
    return next((entry for start, entry in table.items() if example.text.startswith(start)), None)


@pytest.mark.parametrize("page", [page for page in MANUAL if any(examples(page))])
def test_the_examples_work_as_written(page, box):
    with SCENES.get(page, nullcontext)(box):
        for example in examples(page):
            if excuse := entry_for(example, NOT_RUN):
                excuse[1](box, example.text)
            elif example.language == "sh":
                box.run(example.text, example.shown)
            elif example.language == "python":
                run_python(box, example.text)
            else:
                use = entry_for(example, USES)
                assert use, f"Mark this as sh, console or python, or add it to USES or NOT_RUN:\n{example.text}"
                use(box, example.text)


def test_every_entry_of_the_tables_has_an_example():
    texts = [example.text for page in MANUAL for example in examples(page)]
    assert [start for start in (*NOT_RUN, *USES) if not any(text.startswith(start) for text in texts)] == []
    assert set(SCENES) <= set(MANUAL)


@pytest.mark.parametrize(
    "text",
    [
        "schemary migrate --from https://elsewhere --to http://new:8081",
        "schemary registry subject list -X registry.hosts=elsewhere",
        "schemary topic list -X brokers=localhost:9092,elsewhere",
        "SCHEMARY_BROKERS=elsewhere schemary topic list",
        "schemary serve --port 8081",
        "curl 127.0.0.1:8082/subjects",
        "curl elsewhere/subjects",
    ],
)
def test_an_address_with_no_stand_in_is_refused(text, box):
    with pytest.raises(AssertionError, match="STAND_INS has nothing"):
        box.local(text)
