"""Rules are checked wherever a version or a config comes in."""

from tests.support.server import record

ADULT = {"name": "adult", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "int(message.age) >= 18"}


def with_rule(schema, **changes):
    return {"schema": schema, "ruleSet": {"domainRules": [ADULT | changes]}}


def test_registering_and_checking_refuse_alike(api, name):
    versions, check = f"/subjects/{name}/versions", f"/compatibility/subjects/{name}/versions?verbose=true"
    for expr in ("message.age >=", "message.agee >= 18"):
        refusal = api.send("POST", versions, with_rule(record(name, "age"), expr=expr))
        assert (refusal.code, "Rule 'adult'" in refusal.json["message"]) == (42210, True)
        assert "RULE_INVALID" in api.ok("POST", check, with_rule(record(name, "age"), expr=expr))["messages"][0]
    api.ok("POST", versions, with_rule(record(name, "age")))
    dropping = {"schema": record(name)}
    refusal = api.send("POST", versions, dropping)
    assert (refusal.code, "no field 'age'" in refusal.json["message"]) == (40901, True)
    assert not api.ok("POST", check, dropping)["is_compatible"]
    assert api.ok("POST", versions, dropping | {"ruleSet": {}})["version"] == 2


def test_a_rule_set_that_leaves_out_encryption_gets_a_warning(api, name):
    hide = {"name": "hide", "mode": "WRITEREAD", "type": "ENCRYPT", "tags": ["PII"]}
    api.register(name, record(name, "age"), ruleSet={"domainRules": [hide]})

    def warned(*rules):
        body = {"schema": record(name, "age"), "ruleSet": {"domainRules": rules} if rules else {}}
        verdict = api.ok("POST", f"/compatibility/subjects/{name}/versions?explain=true", body)
        assert verdict["is_compatible"]
        return "ENCRYPTION_RULE_REMOVED" in [warning["kind"] for warning in verdict["warnings"]]

    assert [warned(), warned(ADULT), warned(hide | {"name": "other", "tags": ["CARD"]})] == [True] * 3
    assert [warned(ADULT, hide), warned(hide | {"name": "renamed"}), warned(hide | {"disabled": True})] == [False] * 3


def test_a_configs_rules_have_to_parse_and_are_checked_when_inherited(api, name):
    broken = {"defaultRuleSet": {"domainRules": [ADULT | {"expr": "(("}]}}
    assert api.send("PUT", f"/config/{name}", broken).code == 42210
    api.ok("PUT", f"/config/{name}?force=true", broken)
    api.ok("PUT", f"/config/{name}", broken | {"normalize": True})
    api.ok("PUT", f"/config/{name}", {"defaultRuleSet": {"domainRules": [ADULT]}})
    assert api.send("POST", f"/subjects/{name}/versions", {"schema": record(name)}).code == 42210
    api.register(name, record(name, "age"))


def test_an_import_is_not_checked_and_what_is_stored_keeps_working(api, name):
    body = with_rule(record(name), expr="((")
    api.ok("PUT", f"/mode/{name}", {"mode": "IMPORT"})
    api.ok("POST", f"/subjects/{name}/versions", body | {"id": 7_021_000, "version": 1})
    api.ok("PUT", f"/mode/{name}", {"mode": "READWRITE"})
    assert api.ok("POST", f"/subjects/{name}/versions", body)["id"] == 7_021_000
    assert api.ok("POST", f"/subjects/{name}", body)["version"] == 1
    assert api.ok("POST", f"/compatibility/subjects/{name}/versions", body)["is_compatible"]


def test_a_migration_that_never_ends_is_refused(api, name):
    api.register(name, record(name))
    rule = {"name": "up", "mode": "UPGRADE", "type": "JSONATA", "expr": "($f := function($x) { 1 + $f($x) }; $f(1))"}
    body = {"schema": record(name, optional=["a"]), "ruleSet": {"migrationRules": [rule]}}
    refusal = api.send("POST", f"/subjects/{name}/versions", body)
    assert (refusal.code, "recurses too deeply" in refusal.json["message"]) == (42210, True)
