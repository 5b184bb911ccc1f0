import pytest

from tests.support.server import record

RULE = {"name": "positive", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "int(message.n) > 0"}


def test_metadata_and_rules_are_served_and_carry_over_to_the_next_version(api, name):
    api.register(name, record(name, "n"), metadata={"properties": {"owner": "sales"}}, ruleSet={"domainRules": [RULE]})
    second = api.register(name, record(name, "n", optional=["a"]))
    served = api.get(f"/schemas/ids/{second['id']}")
    assert served["metadata"] == {"properties": {"owner": "sales"}}
    assert served["ruleSet"] == {"domainRules": [RULE | {"disabled": False}]}
    assert api.register(name, record(name, "n", optional=["a"]))["version"] == 2
    assert api.ok("POST", f"/subjects/{name}", {"schema": record(name, "n", optional=["a"])})["version"] == 2
    assert len(api.get(f"/schemas?subjectPrefix={name}&ruleType=CEL")) == 2


def test_new_metadata_alone_makes_a_version_that_can_be_found_by_it(api, name):
    first = api.register(name, record(name), metadata={"properties": {"release": "1"}})
    second = api.ok("POST", f"/subjects/{name}/versions", {"metadata": {"properties": {"release": "2"}}})
    assert second["schema"] == first["schema"]
    assert second["id"] != first["id"]
    assert api.get(f"/subjects/{name}/metadata?key=release&value=1")["version"] == 1
    assert api.send("GET", f"/subjects/{name}/metadata?key=release&value=3").code == 40403


def test_own_metadata_lies_between_the_default_and_the_override(api, name):
    default, override = {"properties": {"a": "default", "b": "default"}}, {"properties": {"c": "override"}}
    api.ok("PUT", f"/config/{name}", {"defaultMetadata": default, "overrideMetadata": override})
    reply = api.register(name, record(name), metadata={"properties": {"b": "own", "c": "own"}})
    assert reply["metadata"]["properties"] == {"a": "default", "b": "own", "c": "override"}


def test_an_explicit_version_has_to_be_the_next_one(api, name):
    assert api.register(name, record(name), version=1)["metadata"] == {"properties": {"confluent:version": "1"}}
    assert api.ok("POST", f"/subjects/{name}", {"schema": record(name)})["version"] == 1
    assert api.send("POST", f"/subjects/{name}/versions", {"schema": record(name), "version": 3}).code == 42201


@pytest.mark.parametrize(
    "rules",
    [
        {"domainRules": [RULE, RULE]},
        {"migrationRules": [RULE]},
        {"domainRules": [RULE | {"name": "1st"}]},
        {"domainRules": [RULE | {"type": None}]},
    ],
)
def test_an_invalid_rule_set_is_refused(api, name, rules):
    assert api.send("POST", f"/subjects/{name}/versions", {"schema": record(name), "ruleSet": rules}).code == 42210


def test_tags_are_added_found_and_propagated(api, name):
    api.register(name, record("R", "email"))
    tags = [{"schemaEntity": {"entityPath": "R.email", "entityType": "sr_field"}, "tags": ["PII"]}]
    assert api.ok("POST", f"/subjects/{name}/versions/1/tags", {"newVersion": 2, "tagsToAdd": tags})["version"] == 2
    assert api.get(f"/subjects/{name}/versions/2?findTags=PII")["schemaTags"] == tags
    api.register(name, record("R", "email", optional=["phone"]), propagateSchemaTags=True)
    assert api.get(f"/subjects/{name}/versions/3?findTags=*")["schemaTags"] == tags


def test_rules_are_merged_and_removed_by_name(api, name):
    api.register(name, record(name, "n"), ruleSet={"domainRules": [RULE]})
    change = {"rulesToMerge": {"domainRules": [RULE | {"name": "other"}]}, "rulesToRemove": ["positive"]}
    reply = api.ok("POST", f"/subjects/{name}/versions/latest/tags", change)
    assert [rule["name"] for rule in reply["ruleSet"]["domainRules"]] == ["other"]


def test_numbers_and_booleans_in_metadata_are_taken_as_text(api, name):
    properties = {"major": 2, "pii": True, "share": 0.5}
    rules = {"domainRules": [RULE | {"params": {"retries": 3}, "disabled": True}]}
    found = api.register(name, record(name), metadata={"properties": properties}, ruleSet=rules)
    assert found["metadata"]["properties"] == {"major": "2", "pii": "true", "share": "0.5"}
    assert found["ruleSet"]["domainRules"] == [RULE | {"params": {"retries": "3"}, "disabled": True}]


@pytest.mark.parametrize(
    "fields",
    [
        {"references": [{"name": "n", "subject": "s", "version": 1}] * 20_001},
        {"metadata": {"tags": {"path": ["PII"] * 20_000}}},
        {"ruleSet": {"domainRules": [RULE | {"tags": ["PII"] * 20_000}]}},
    ],
)
def test_too_many_references_tags_or_rules_are_refused(api, name, fields):
    answer = api.send("POST", f"/subjects/{name}/versions", {"schema": record(name), **fields})
    assert answer.code == 42201
    assert "the limit is 20,000" in answer.text


def test_tagging_always_adds_a_version_with_the_metadata_of_the_one_tagged(api, name):
    api.register(name, record("R", "email"))
    assert "schemaTags" not in api.get(f"/subjects/{name}/versions/1?findTags=*")
    assert api.ok("POST", f"/subjects/{name}/versions/1/tags", {})["version"] == 2
    api.register(name, record("R", "email"), metadata={"properties": {"owner": "sales"}})
    assert api.ok("POST", f"/subjects/{name}/versions/1/tags", {})["metadata"] == {
        "properties": {"confluent:version": "4"}
    }
    tags = [{"schemaEntity": {"entityPath": "R.email", "entityType": "sr_field"}, "tags": ["PII"]}]
    assert api.register(name, record("R", "email"), schemaTagsToRemove=tags)["version"] == 5


def test_metadata_keys_beyond_the_basic_plane_give_confluents_guid(api, name):
    schema = '{"type":"record","name":"R","fields":[{"name":"a","type":"int"}]}'
    properties = {"\u00e9": "1", "\uffee": "2", "\U0001f600": "3", "Z": "4"}
    found = api.register(name, schema, metadata={"properties": properties})
    assert found["guid"] == "c002c8d1-b05b-a025-bafb-e49c6ac5c44d"
