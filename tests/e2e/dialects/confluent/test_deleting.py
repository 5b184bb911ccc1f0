import json

from tests.support.server import record


def refer(api, subject, target):
    text = json.dumps({"type": "record", "name": "Whole", "fields": [{"name": "part", "type": "Part"}]})
    return api.register(subject, text, references=[{"name": "Part", "subject": target, "version": 1}])


def test_a_soft_deleted_schema_is_hidden_but_still_served_by_id(api, name):
    id = api.register(name, record(name, "a"))["id"]
    assert api.ok("DELETE", f"/subjects/{name}") == [1]
    assert api.send("GET", f"/subjects/{name}/versions").code == 40401
    assert api.get(f"/subjects?subjectPrefix={name}") == []
    assert api.get(f"/subjects?subjectPrefix={name}&deletedOnly=true") == [name]
    assert api.get(f"/subjects/{name}/versions?deleted=true&deletedAsNegative=true") == [-1]
    assert api.get(f"/schemas/ids/{id}")["deleted"] is True


def test_a_permanent_delete_has_to_follow_a_soft_one(api, name):
    api.register(name, record(name, "a"))
    assert api.send("DELETE", f"/subjects/{name}?permanent=true").code == 40405
    assert api.send("DELETE", f"/subjects/{name}/versions/1?permanent=true").code == 40407


def test_a_second_soft_delete_says_what_rpk_looks_for(api, name):
    api.register(name, record(name, "a"))
    api.ok("DELETE", f"/subjects/{name}")
    subject, version = api.send("DELETE", f"/subjects/{name}"), api.send("DELETE", f"/subjects/{name}/versions/1")
    assert (subject.code, version.code) == (40404, 40406)
    assert "Subject" in subject.json["message"]
    assert "not found" in subject.json["message"]
    assert "was soft deleted" in version.json["message"]


def test_a_permanent_delete_frees_the_version_number_and_settings_but_never_the_id(api, name):
    id = api.register(name, record(name, "a"))["id"]
    api.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    api.purge(name)
    assert api.send("GET", f"/schemas/ids/{id}").code == 40403
    assert api.send("GET", f"/config/{name}").code == 40408
    again = api.register(name, record(name, "a"))
    assert again["version"] == 1
    assert again["id"] > id


def test_registering_a_soft_deleted_schema_again_keeps_its_id(api, name):
    id = api.register(name, record(name, "a"))["id"]
    api.ok("DELETE", f"/subjects/{name}")
    again = api.register(name, record(name, "a"))
    assert (again["id"], again["version"]) == (id, 2)
    assert api.get(f"/subjects/{name}/versions?deleted=true") == [2]


def test_live_referrers_block_a_soft_delete_and_any_block_a_permanent_one(api, name):
    api.register(name, record("Part", name))
    refer(api, f"{name}-whole", name)
    refused = api.send("DELETE", f"/subjects/{name}")
    assert refused.code == 42206
    assert f"{name}-whole" in refused.json["message"]
    api.ok("DELETE", f"/subjects/{name}-whole")
    api.ok("DELETE", f"/subjects/{name}")
    assert api.send("DELETE", f"/subjects/{name}?permanent=true").code == 42206
    api.ok("DELETE", f"/subjects/{name}-whole?permanent=true")
    assert api.ok("DELETE", f"/subjects/{name}?permanent=true") == [1]


def test_a_context_can_be_deleted_when_empty_and_its_ids_stay_used(api, name):
    assert api.register(f":.{name}:s", record("A"))["id"] == 1
    assert api.send("DELETE", f"/contexts/.{name}").code == 42211
    api.purge(f":.{name}:s")
    assert api.send("DELETE", f"/contexts/.{name}").status == 204
    assert f".{name}" not in api.get("/contexts")
    assert api.register(f":.{name}:s", record("B"))["id"] == 2


def test_the_list_of_subjects_follows_each_change(api, name):
    expected = set()
    for step in ("+b", "+a +d", "-b +c", "-a +a", "+e -e", "-d"):
        for sign, letter in step.split():
            if sign == "+":
                api.register(name + letter, record(name))
            else:
                api.purge(name + letter)
            expected ^= {name + letter}
        assert api.get(f"/subjects?subjectPrefix={name}&deleted=true") == sorted(expected)
