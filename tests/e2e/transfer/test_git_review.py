"""What a reviewer learns from `plan`: what changes in each version, and which guarantees a change gives up."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.offline import proto, record, run, write

ENCRYPT = {"name": "encrypt", "type": "ENCRYPT", "tags": ["PII", "PCI"]}


def avro(**tags):
    fields = [{"name": name, "type": "string", "default": "", "confluent:tags": own} for name, own in tags.items()]
    return {"type": "record", "name": "User", "fields": fields}


def rules(**changes):
    return {"ruleSet": {"domainRules": [ENCRYPT | changes]}}


def condition(expr):
    return {"ruleSet": {"domainRules": [{"name": "r", "kind": "CONDITION", "type": "CEL", "expr": expr}]}}


@pytest.fixture
def git(api, name, tmp_path):
    """Runs a command on a folder with one subject, in a context of its own."""

    def command(*arguments, schema=None, file="user.avsc", config=None, top=None, entry=None):
        write(tmp_path / file, schema or avro(email=[]))
        subject = {"config": config or {}, "versions": [{"file": file, **(entry or {})}]}
        write(tmp_path / "schemary.yaml", {"config": top or {}, "subjects": {"user": subject}})
        options = "--ignore-profile", "-X", f"registry.hosts={api.url}", "--schema-context", f".{name}"
        return run(*arguments, tmp_path, *options)

    return command


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ({}, {"config": {"compatibility": "NONE"}}, "level from BACKWARD to NONE"),
        ({}, {"top": {"compatibility": "FORWARD"}}, "level from BACKWARD to FORWARD"),
        ({"top": {"compatibility": "FULL_TRANSITIVE"}}, {"config": {"compatibility": "FULL"}}, "TRANSITIVE to FULL"),
        ({}, {"config": {"compatibilityPolicy": "LENIENT"}}, "policy to LENIENT"),
        ({}, {"config": {"compatibilityGroup": "major"}}, "the same major"),
        ({"config": {"validateFields": True}}, {"config": {"validateFields": False}}, "turns off validateFields"),
        ({}, {"top": {"severities": {"TYPE_MISMATCH": "warning"}}}, "TYPE_MISMATCH from its default to warning"),
        ({"top": {"severities": {"LINT": "error"}}}, {"top": {"severities": {"LINT": "warning"}}}, "LINT from error"),
        ({"entry": rules()}, {}, "drops rule encrypt"),
        ({"entry": rules()}, {"entry": rules(disabled=True)}, "disables rule encrypt"),
        ({"entry": rules()}, {"entry": rules(tags=["PCI"])}, "narrows rule encrypt"),
        ({"entry": rules()}, {"entry": rules(mode="READ")}, "narrows rule encrypt"),
        ({"entry": rules()}, {"entry": rules(onFailure="NONE,ERROR")}, "narrows rule encrypt"),
        ({"entry": rules()}, {"entry": rules(params={"encrypt.kek.name": "other"})}, "by changing its params"),
        ({"entry": condition("size(message.email) > 3")}, {"entry": condition("true")}, "by changing its expr"),
        ({"schema": avro(email=["PII"]), "entry": rules()}, {"entry": rules()}, "stops encrypting email"),
        ({"top": {"defaultRuleSet": rules()["ruleSet"]}}, {"config": {"normalize": True}}, "drops rule encrypt"),
        ({"entry": {"metadata": {"tags": {"**.email": ["PII"]}}}}, {}, "drops tag PII on **.email"),
        ({"schema": avro(email=["PII"])}, {}, "drops tag PII on User.email"),
        ({"schema": avro(email=["PII"])}, {"schema": avro(address=[])}, "drops tag PII on User.email"),
        (
            {
                "file": "u.proto",
                "schema": proto(
                    'message U { string e = 1 [(confluent.field_meta).tags = "PII"]; }', "confluent/meta.proto"
                ),
            },
            {"file": "u.proto", "schema": proto("message U { string e = 1; }")},
            "drops tag PII on U.e",
        ),
    ],
)
def test_weakening_has_to_be_allowed(git, before, after, reason):
    assert git("apply", **before).exit_code == 0
    with pytest.raises(Exception, match=r"Nothing was changed.*--allow-weakening"):
        git("apply", **after)
    refused = git("plan", "--format", "github", **after)
    assert refused.exit_code == 1
    assert any(line.startswith("::error") and reason in line for line in refused.stdout.splitlines())
    assert git("apply", "--allow-weakening", **after).exit_code == 0
    assert git("plan", **after).stdout == "No changes.\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            {"top": {"compatibility": "NONE"}, "config": {"compatibilityPolicy": "LENIENT"}},
            {"top": {"compatibility": "FULL"}},
        ),
        ({}, {"config": {"compatibility": "BACKWARD_TRANSITIVE", "severities": {"PRECISION_LOST": "error"}}}),
        ({}, {"config": {"severities": {"LINT": "warning", "FIELD_WITHOUT_DOC": "warning"}}}),
        ({"entry": rules(mode="WRITE")}, {"entry": rules(tags=["PII", "PCI", "PHI"])}),
        ({"schema": avro(email=[], ssn=["PII"])}, {}),
        ({"schema": avro(email=["PII"])}, {"schema": avro(address=["PII"])}),
        ({"schema": avro(email=["PII"])}, {"entry": {"metadata": {"tags": {"**.email": ["PII"]}}}}),
    ],
)
def test_first_settings_stricter_ones_and_tags_that_follow_their_field_pass(git, before, after):
    assert [git("apply", **before).exit_code, git("apply", **after).exit_code] == [0, 0]


def test_a_plan_shows_what_changes_in_each_version(git):
    git("apply", schema=record(id="int", note="string"))
    schema = record(id="long", currency=("string", "EUR"))
    lines = [line.split() for line in git("plan", schema=schema).stdout.splitlines()]
    assert [line[:2] for line in lines[1:4]] == [["~", "id"], ["-", "note"], ["+", "currency"]]
    [step] = json.loads(git("plan", "--format", "json", schema=schema).stdout)["steps"]
    assert [change["change"] for change in step["changes"]] == ["changed", "removed", "added"]
    assert '"Purchase"' in git("plan", schema=record(id="int", note="string") | {"aliases": ["Purchase"]}).stdout


def test_detailed_exit_codes_tell_changes_from_none_and_from_failure(git):
    assert git("plan", "--detailed-exitcode").exit_code == 2
    git("apply")
    assert git("plan", "--detailed-exitcode").exit_code == 0
    assert git("plan", "--detailed-exitcode", schema=record("User", id="long")).exit_code == 1
    assert git("plan", "--detailed-exitcode", "--no-such-flag").exit_code == 1


def test_refused_steps_are_failures_in_sarif_and_junit(git):
    git("apply")
    sarif, junit = (git("plan", "--format", each, top={"compatibility": "NONE"}) for each in ("sarif", "junit"))
    assert [each["ruleId"] for each in json.loads(sarif.stdout)["runs"][0]["results"]] == ["STEP_REFUSED"]
    assert ElementTree.fromstring(junit.stdout_bytes).get("failures") == "1"


def test_many_subjects_are_read_in_bulk_with_the_same_result(api, name, tmp_path):
    for number in range(60):
        api.register(f":.{name}:s{number}", json.dumps(record(id="int")))
    api.register(f":.{name}:s7", json.dumps(record(id="long")))
    options = "--ignore-profile", "-X", f"registry.hosts={api.url}", "--schema-context", f".{name}"
    run("pull", tmp_path, *options)
    assert run("plan", tmp_path, *options).stdout == "No changes.\n"
    write(tmp_path / "schemas/s7.avsc", record(id="double"))
    [step] = json.loads(run("plan", tmp_path, "--format", "json", *options).stdout)["steps"]
    assert (step["version"], step["changes"][0]["before"]["type"]) == (3, "long")


def test_a_plan_fails_on_a_rule_that_the_registry_would_refuse(git):
    planned = git("plan", entry=condition("message.emial != ''"))
    assert (planned.exit_code, "no field 'emial'" in planned.stdout) == (1, True)
    planned = git("plan", top={"defaultRuleSet": condition("((")["ruleSet"]}, entry=condition("true"))
    assert (planned.exit_code, "does not parse" in planned.stdout) == (1, True)
