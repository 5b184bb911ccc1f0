"""What `pull` and `apply` must not lose, leak or leave undone."""

import json
import subprocess
from pathlib import Path

import pytest

from schemary.api.confluent import ConfigBody
from schemary.errors import SchemaryError
from schemary.model.contracts import Metadata, Rule, RuleSet
from schemary.transfer.git import pull
from tests.e2e.transfer import test_git
from tests.e2e.transfer.test_git import BREAKING, MONEY, ORDER, V1, V2, Side, edit_manifest
from tests.support.apicurio import V3
from tests.support.offline import proto, write
from tests.support.pulsar import Topic, avro
from tests.support.server import Http
from tests.support.stub import Stub

url, source, target, in_empty_folder = test_git.url, test_git.source, test_git.target, test_git.in_empty_folder

MANIFEST, ORDERS = Path("repo/schemary.yaml"), Path("repo/schemas/orders.avsc")
RULES = RuleSet(domain_rules=[Rule("hide", type="ENCRYPT", params={"kek": "one", "client.secret": "hunter2"})])
SECRETS = Metadata(properties={"owner": "web", "pin": "hunter2", "db.password": "hunter2"}, sensitive=["pin"])


def snapshot():
    return {path: path.read_bytes() for path in Path("repo").rglob("*") if path.is_file()}


def commit():
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Change"]):
        subprocess.run(["git", *arguments], check=True, capture_output=True)


def latest(side, subject="orders"):
    return side.client.version(side.prefix + subject)


def in_front_of(url, answer):
    """`answer` gives False to let a request through."""

    def forward(request):
        if (own := answer(request)) is not False:
            return own
        reply = Http(url).send(request.command, request.path, request.body or None)
        return reply.status, reply.text.encode()

    return Stub(forward)


def test_pull_leaves_hand_written_files_and_the_manifests_layout(source):
    write("repo/proto/money.proto", f"// In cents.\n{MONEY}")
    write("repo/proto/order.proto", f"// Ours.\n{ORDER}".replace("common/", ""))
    write("repo/new.avsc", V1)
    listed = "# Ask us.\r\nsubjects:\r\n    order: {versions: [proto/order.proto]}  # why\r\n    money:\r\n"
    write(MANIFEST, listed := f"{listed}        versions:\r\n            - proto/money.proto\r\n")
    source("apply")
    write(MANIFEST, f"{listed}    new: {{versions: [new.avsc]}}\r\n")
    before = snapshot()
    source("pull")
    assert snapshot() == before
    source.register("money", proto("message Money { int64 units = 1; int32 nanos = 2; }"), "PROTOBUF")
    source("pull", "--force")
    before.pop(MANIFEST)
    assert snapshot().items() > before.items()
    assert all(part in MANIFEST.read_bytes() for part in (b"# Ask us.\r\n", b"  # why\r\n", b"new.avsc"))
    assert source.steps("--prune") == [("register", "new", 1)]


def test_a_comment_added_to_a_pulled_file_outlives_later_versions(source):
    source.register("money", MONEY, "PROTOBUF")
    source("pull")
    file = write("repo/schemas/money.proto", f"// In cents.\n{MONEY}")
    source("pull")
    source.register("money", proto("message Money { int64 units = 1; int32 nanos = 2; }"), "PROTOBUF")
    source("pull")
    assert source.steps("--prune") == []
    source.client.delete_subject(source.prefix + "money")
    source("pull")
    assert file.read_text() == f"// In cents.\n{MONEY}"


@pytest.mark.parametrize("setting", ["level", "metadata"])
def test_pull_replaces_a_manifests_edit_only_once_it_is_committed(source, setting):
    source.register("orders", V1, metadata=Metadata(properties={"owner": "web"})), source.level("orders", "FULL")
    source("pull")
    source.level("orders", "FORWARD")
    source("pull")
    pulled = MANIFEST.read_text()
    write(MANIFEST, pulled.replace(*{"level": ("FORWARD", "NONE"), "metadata": ("web", "ops")}[setting]))
    with pytest.raises(SchemaryError, match="uncommitted change"):
        source("pull")
    commit()
    source("pull")
    assert MANIFEST.read_text() == pulled


def test_pull_writes_only_a_subjects_own_level(source):
    source.register("orders", V1), source.level("", "FULL")
    source.client.set_config(source.prefix + "orders", ConfigBody(normalize=True))
    source("pull")
    assert MANIFEST.read_text().count("FULL") == 1
    assert source.steps("--prune") == []


def test_secrets_stay_out_of_files_and_plans_and_outlive_edits(source):
    source.register("orders", V1, metadata=SECRETS, rule_set=RULES)
    source.client.set_config(source.prefix, ConfigBody(default_metadata=SECRETS, default_rule_set=RULES))
    source("pull")
    assert "hunter2" not in MANIFEST.read_text()
    assert source.steps("--prune") == []
    write(MANIFEST, MANIFEST.read_text().replace("web", "ops").replace("one", "two"))
    options = "--prune", "--allow-weakening"
    assert "hunter2" not in source("plan", "--format", "json").output + source("apply", *options).output
    config, version = source.client.config(source.prefix), latest(source)
    for metadata, rules in (config.default_metadata, config.default_rule_set), (version.metadata, version.rule_set):
        assert (metadata.properties, metadata.sensitive) == (SECRETS.properties | {"owner": "ops"}, ["pin"])
        assert rules.domain_rules[0].params == {"kek": "two", "client.secret": "hunter2"}
    assert source.steps("--prune") == []


@pytest.mark.parametrize("part", ["ruleSet", "metadata"])
def test_a_removed_rule_set_or_metadata_is_applied(source, part):
    source.register("orders", V1, metadata=Metadata(properties={"owner": "web"}), rule_set=RULES)
    source("pull")
    edit_manifest(lambda subjects: subjects["orders"]["versions"][0].pop(part))
    assert "removes" in source("apply", "--allow-weakening").stdout
    version = latest(source)
    assert (bool(version.rule_set.domain_rules), bool(version.metadata.properties)) == (
        part != "ruleSet",
        part != "metadata",
    )
    assert source.steps() == []


@pytest.mark.parametrize("pulled", [False, True])
@pytest.mark.parametrize("normalize", [False, True])
def test_a_revert_becomes_the_latest_version(source, target, pulled, normalize):
    source.client.set_config(source.prefix, ConfigBody(normalize=normalize))
    write(ORDERS, {"doc": "d", **V1}), write(MANIFEST, "subjects: {orders: {versions: [schemas/orders.avsc]}}")
    source("apply")
    if pulled:
        MANIFEST.unlink(), ORDERS.unlink(), source("pull")
    first = ORDERS.read_text()
    commit(), write(ORDERS, V2), commit(), source("apply"), write(ORDERS, first), commit()
    assert "restores version 1" in source("apply").stdout
    assert (latest(source).version, "currency" in latest(source).schema) == (3, False)
    assert source.steps() == []
    source("pull")
    assert source.steps("--prune") == []
    target("apply")
    assert "currency" not in latest(target).schema
    assert target.steps() == []


@pytest.mark.parametrize("edited", [False, True])
def test_a_folder_that_is_behind_takes_nothing_back(source, edited):
    source.register("orders", V1)
    source("pull"), commit()
    source.register("orders", V1 if edited else V2, rule_set=RULES if edited else None)
    if edited:
        write(ORDERS, V2)
    assert source("plan").exit_code == 1
    with pytest.raises(SchemaryError, match=r"Nothing was changed.*since the pull"):
        source("apply")
    assert latest(source).version == 2


@pytest.mark.parametrize("is_schemary", [True, False])
def test_history_that_breaks_its_level_never_lowers_it(url, source, target, is_schemary):
    source.level("orders", "NONE"), source.register("orders", V1), source.register("orders", BREAKING)
    source.level("orders", "FULL"), source("pull")
    sent = []

    def answer(request):
        sent.append(request.body)
        return not is_schemary and request.path.startswith("/api/") and (404, {"error_code": 404, "message": "No"})

    with in_front_of(url, answer) as proxy:
        side = Side(proxy.url, target.prefix.strip(":"))
        assert side("plan").exit_code == (not is_schemary)
        if is_schemary:
            side("apply")
            assert latest(target).version == 2
    assert b"NONE" not in b"".join(sent)


@pytest.mark.parametrize("cause", ["READONLY", "IMPORT", "reserves", "given twice", "ALWAYS_INCOMPATIBLE"])
def test_plan_foresees_a_refusal(url, source, cause):
    subject, entry, config = source.prefix + "orders", {"file": "schemas/orders.avsc"}, {}
    source.register("orders", V1), write(ORDERS, V2)
    if cause == "reserves":
        entry["metadata"], config = {"properties": {"confluent:reserved": "currency"}}, {"validateFields": True}
    elif cause == "given twice":
        source.register("other", '{"type":"fixed","name":"F","size":1}')
        entry["references"] = [{"name": "F", "subject": "other", "version": 1}] * 2
        Http(url).ok("POST", f"{V3}/admin/rules", {"ruleType": "INTEGRITY", "config": "FULL"})
        source, subject = Side(url), "orders"
        source.register("orders", V1), source.register("other", '{"type":"fixed","name":"F","size":1}')
    elif cause == "ALWAYS_INCOMPATIBLE":
        Http(url).ok("PUT", "/admin/v2/namespaces/public/strict/schemaCompatibilityStrategy", cause)
        topic = Topic(Http(url), "public", "strict")
        source, subject = Side(url), topic.subject
        topic.upload(avro("id"))
    else:
        source.client.set_mode(subject, cause, force=True)
    write(MANIFEST, {"subjects": {subject: {"config": config, "versions": [entry]}}})
    result = source("plan")
    assert (result.exit_code, cause in result.stdout) == (1, True)
    with pytest.raises(SchemaryError, match="Nothing was changed"):
        source("apply")


@pytest.mark.parametrize("state", ["empty", "older", "hidden", "denied", "vanishing", "cut off"])
def test_a_registry_that_shows_less_costs_no_file_and_no_version(url, source, target, state):
    source.register("a", V1), source.register("orders", V1), source.register("orders", V2)
    source("pull")
    if state == "older":
        target.register("a", V1), target.register("orders", V1)
    failures = {"denied": (403, {"error_code": 403}), "vanishing": (404, {"error_code": 40402}), "cut off": None}

    def answer(request):
        if state == "hidden" and request.path.startswith("/subjects?"):
            return [source.prefix + "a"] if "offset" not in request.path or "offset=0" in request.path else []
        return failures.get(state, False) if "orders/versions/2" in request.path else False

    before, stored = snapshot(), source.contents()
    with in_front_of(url, answer) as proxy:
        side = target if state in ("empty", "older") else Side(proxy.url, source.prefix.strip(":"))
        with pytest.raises(SchemaryError):
            side("pull")
        assert snapshot() == before
        if state in failures:
            edit_manifest(lambda subjects: subjects.pop("a"))
            with pytest.raises(SchemaryError):
                side("apply", "--prune")
        elif state != "hidden":
            side("apply", "--prune")
            assert target.contents() == stored
    assert source.contents() == stored


def test_an_empty_manifest_prunes_nothing(source):
    source.register("orders", V1), write(MANIFEST, "subjects: {}")
    with pytest.raises(SchemaryError, match="would delete them all"):
        source("apply", "--prune")


def test_a_prune_that_is_cut_off_carries_on(url, source):
    source.register("orders", V1), source("pull"), source.register("a", V1), source.register("b", V1)
    with in_front_of(
        url, lambda sent: None if sent.command == "DELETE" and "b?" in f"{sent.path}?" else False
    ) as proxy:
        side = Side(proxy.url, source.prefix.strip(":"))
        with pytest.raises(SchemaryError, match="1 of 2 steps"):
            side("apply", "--prune")
    source("apply", "--prune")
    assert list(source.contents()) == [("orders", 1)]


@pytest.mark.parametrize("writes", range(3))
def test_a_pull_that_is_cut_off_while_writing_carries_on(source, monkeypatch, writes):
    source.register("orders", V1), source("pull"), source.register("orders", V2)
    turns, real = iter(range(writes)), pull.write_whole
    with monkeypatch.context() as patch:
        patch.setattr(pull, "write_whole", lambda *arguments: (next(turns), real(*arguments)))
        with pytest.raises(StopIteration):
            source("pull")
    source("pull")
    assert [json.loads(path.read_text()) for path in sorted(Path("repo").rglob("*.avsc"))] == [V1, V2]
    assert source.steps("--prune") == []
