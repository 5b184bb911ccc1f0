import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemary.testing import RegistryProcess
from tests.support.server import Http, record


def verdict(api, subject, schema, query="", **fields):
    return api.ok("POST", f"/compatibility/subjects/{subject}/versions{query}", {"schema": schema, **fields})


@pytest.mark.parametrize(
    ("level", "added", "removed"),
    [("NONE", True, True), ("BACKWARD", False, True), ("FORWARD", True, False), ("FULL", False, False)],
)
def test_the_level_picks_the_directions(api, name, level, added, removed):
    api.register(name, record("R", "a", "b"))
    api.ok("PUT", f"/config/{name}", {"compatibility": level})
    assert verdict(api, name, record("R", "a", "b", "c")) == {"is_compatible": added}
    assert verdict(api, name, record("R", "a")) == {"is_compatible": removed}


def test_only_a_transitive_level_looks_past_the_latest_live_version(api, name):
    api.register(name, record("R", "a"))
    api.register(name, record("R"))
    retyped = json.dumps({"type": "record", "name": "R", "fields": [{"name": "a", "type": "int", "default": 0}]})
    assert verdict(api, name, retyped)["is_compatible"]
    assert not verdict(api, name, retyped, "/1")["is_compatible"]
    api.ok("PUT", f"/config/{name}", {"compatibility": "BACKWARD_TRANSITIVE"})
    assert not verdict(api, name, retyped)["is_compatible"]
    api.ok("DELETE", f"/subjects/{name}/versions/1")
    assert verdict(api, name, retyped)["is_compatible"]


def test_a_refusal_carries_the_sentence_and_the_hint(api, name):
    api.register(name, record("R", "a"))
    (finding,) = verdict(api, name, record("R", "a", "b"), "?explain=true")["findings"]
    answer = api.send("POST", f"/subjects/{name}/versions", {"schema": record("R", "a", "b")})
    assert (answer.status, answer.code) == (409, 40901)
    assert all(finding[part] in answer.json["message"] for part in ("kind", "message", "hint"))
    assert api.get(f"/subjects/{name}/versions") == [1]


def test_explain_gives_every_finding_with_its_version_direction_and_example(api, name):
    api.register(name, record("R", "a", "b"))
    api.ok("PUT", f"/config/{name}", {"compatibility": "FULL"})
    findings = verdict(api, name, record("R", "a", "c", "d"), "?explain=true")["findings"]
    assert [(f["direction"], f["version"]) for f in findings] == [("backward", 1), ("backward", 1), ("forward", 1)]
    assert all(f["example"]["json"] and f["example"]["base64"] for f in findings)


def test_a_change_that_passes_but_loses_data_is_a_warning(api, name):
    api.register(name, 'syntax = "proto3"; message M { optional int32 count = 1; }', schemaType="PROTOBUF")
    reply = verdict(
        api, name, 'syntax = "proto3"; message M { int32 count = 1; }', "?explain=true", schemaType="PROTOBUF"
    )
    assert reply["is_compatible"]
    assert (reply["findings"], len(reply["warnings"])) == ([], 1)


def test_a_new_message_is_shown_as_added_at_its_line_and_keeps_confluents_error_type(api, name):
    api.register(name, 'syntax = "proto3"; message M {}', schemaType="PROTOBUF")
    api.ok("PUT", f"/config/{name}", {"compatibility": "FULL"})
    text = '// Two\n// comments.\nsyntax = "proto3"; message M {}\n    message N {}'
    reply = verdict(api, name, text, "?explain=true&verbose=true", schemaType="PROTOBUF")
    assert [(f["kind"], f["position"]) for f in reply["findings"]] == [("MESSAGE_ADDED", {"line": 4, "column": 13})]
    assert reply["messages"][0].startswith("{errorType:'MESSAGE_REMOVED'")


def test_the_format_changes_only_under_none(api, name):
    api.register(name, record("R", "a"))
    assert not verdict(api, name, "{}", schemaType="JSON")["is_compatible"]
    api.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    assert api.register(name, "{}", schemaType="JSON")["version"] == 2


def test_an_invalid_candidate_is_422_or_with_verbose_incompatible(api, name):
    assert api.send("POST", f"/compatibility/subjects/{name}/versions", {"schema": "{"}).code == 42201
    reply = verdict(api, name, "{", "?verbose=true")
    assert not reply["is_compatible"]
    assert "line 1" in reply["messages"][0]


def test_the_lenient_policy_lets_an_optional_property_into_an_open_object(api, name):
    api.register(name, '{"type":"object"}', schemaType="JSON")
    wider = '{"type":"object","properties":{"a":{"type":"string"}}}'
    assert not verdict(api, name, wider, schemaType="JSON")["is_compatible"]
    api.ok("PUT", f"/config/{name}", {"compatibilityPolicy": "LENIENT"})
    assert verdict(api, name, wider, schemaType="JSON")["is_compatible"]


def test_a_compatibility_group_compares_only_its_own_versions(api, name):
    api.ok("PUT", f"/config/{name}", {"compatibilityGroup": "major"})
    api.register(name, record("R", "a"), metadata={"properties": {"major": "1"}})
    assert not verdict(api, name, record("R", "a", "b"))["is_compatible"]
    assert api.register(name, record("R", "a", "b"), metadata={"properties": {"major": "2"}})["version"] == 2


def test_reserved_names_are_enforced_with_validate_fields(api, name):
    api.ok("PUT", f"/config/{name}", {"validateFields": True})
    api.register(name, record("R", "a"), metadata={"properties": {"confluent:reserved": "old, older"}})
    assert not verdict(api, name, record("R", "a", optional=["old"]))["is_compatible"]
    assert not verdict(api, name, record("R", "a"), metadata={})["is_compatible"]
    assert verdict(api, name, record("R", "a", optional=["new"]))["is_compatible"]


def test_of_two_racing_versions_that_exclude_each_other_one_is_refused(api, name):
    def attempt(subject, kind):
        fields = [{"name": "x", "type": ["null", kind], "default": None}]
        body = {"schema": json.dumps({"type": "record", "name": "R", "fields": fields})}
        return api.send("POST", f"/subjects/{subject}/versions", body).status

    with ThreadPoolExecutor(2) as pool:
        for subject in (f"{name}-{n}" for n in range(20)):
            api.register(subject, record("R"))
            assert sorted(pool.map(attempt, [subject] * 2, ["int", "boolean"])) == [200, 409]


def test_a_comparison_that_runs_out_of_time_is_refused_while_others_are_answered():
    def tangled(step):
        choices = [[{"required": [f"a{n}", f"b{(n + step) % 25}"]}, {"required": [f"b{n}"]}] for n in range(25)]
        return json.dumps({"type": "object", "allOf": [{"oneOf": pair} for pair in choices]})

    with RegistryProcess("--analysis-seconds", "1") as server, ThreadPoolExecutor(1) as pool:
        api = Http(server.url)
        api.register("slow", tangled(1), schemaType="JSON")
        slow = pool.submit(verdict, api, "slow", tangled(2), "?explain=true", schemaType="JSON")
        time.sleep(0.05)
        assert api.register("quick", '"int"')["version"] == 1
        assert not slow.done()
        assert not slow.result()["is_compatible"]
        assert slow.result()["findings"][0]["hint"]


def test_an_incompatible_schema_is_a_conflict_even_with_a_wrong_version(api, name):
    api.register(name, '"int"')
    assert api.send("POST", f"/subjects/{name}/versions", {"schema": '"string"', "version": 7}).code == 40901
    assert api.send("POST", f"/subjects/{name}/versions", {"schema": '"long"', "version": 7}).code == 42201
