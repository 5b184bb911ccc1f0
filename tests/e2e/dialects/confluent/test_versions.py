import json

import pytest

from tests.support.server import record


def test_a_schema_comes_back_compact_under_its_id_guid_and_version(api, name):
    registered = api.register(name, json.dumps(json.loads(record(name, "a")), indent=4))
    compact = json.dumps(json.loads(record(name, "a")), separators=(",", ":"))
    assert api.get(f"/schemas/ids/{registered['id']}")["schema"] == compact
    assert api.get(f"/schemas/guids/{registered['guid']}")["schema"] == compact
    assert api.get(f"/subjects/{name}/versions/latest")["id"] == registered["id"]
    assert api.send("GET", f"/subjects/{name}/versions/1/schema").text == compact
    assert api.get(f"/schemas/guids/{registered['guid']}/ids") == [{"context": ".", "id": registered["id"]}]


def test_the_guid_is_confluents(api, name):
    assert api.register(name, '{"type": "string"}')["guid"] == "095d71cf-1255-6b9d-5e33-0ad575b3df5d"


def test_one_schema_has_one_id_however_many_subjects_use_it(api, name):
    first, second = (api.register(f"{name}-{n}", record(name, "a")) for n in (1, 2))
    assert first["id"] == second["id"]
    assert api.get(f"/schemas/ids/{first['id']}/subjects") == [f"{name}-1", f"{name}-2"]
    assert api.register(f"{name}-1", record(name, "a"))["version"] == 1


def test_the_same_text_in_two_formats_gets_two_ids(api, name):
    text = json.dumps({"type": "array", "items": {"type": "string", "note": name}}, separators=(",", ":"))
    avro, other = api.register(f"{name}-avro", text), api.register(f"{name}-json", text, schemaType="JSON")
    assert api.get(f"/schemas/ids/{avro['id']}")["schemaType"] == "AVRO"
    assert api.get(f"/schemas/ids/{other['id']}")["schemaType"] == "JSON"


def test_lookup_tells_a_missing_subject_from_a_missing_schema(api, name):
    assert api.send("POST", f"/subjects/{name}", {"schema": record(name, "a")}).code == 40401
    api.register(name, record(name, "a"))
    assert api.ok("POST", f"/subjects/{name}", {"schema": record(name, "a")})["version"] == 1
    assert api.send("POST", f"/subjects/{name}", {"schema": record(name, "b")}).code == 40403


def test_normalizing_makes_key_order_irrelevant(api, name):
    one, other = '{"type":"object","title":"T"}', '{"title":"T","type":"object"}'
    assert api.register(name, one, "?normalize=True", schemaType="JSON")["version"] == 1
    assert api.register(name, other, "?normalize=true", schemaType="JSON")["version"] == 1
    assert api.register(name, one, schemaType="JSON")["version"] == 2


@pytest.mark.parametrize("subject", ["a%2Fb%2Fc.proto", "with%20space", "%C3%A9t%C3%A9", "a:b", "100%25"])
def test_a_subject_can_hold_any_printable_character(api, name, subject):
    api.register(name + subject, record(name, "a"))
    assert api.get(f"/subjects/{name}{subject}/versions") == [1]
    assert len(api.get(f"/subjects?subjectPrefix={name}{subject}")) == 1


@pytest.mark.parametrize("subject", ["a%00b", "__GLOBAL", ":.__GLOBAL:x", ":.ctx:", "x" * 2001])
def test_reserved_and_unprintable_subjects_are_refused(api, subject):
    assert api.send("POST", f"/subjects/{subject}/versions", {"schema": '"int"'}).code == 42208


@pytest.mark.parametrize("version", ["0", "-2", "2147483648", "newest", "1.0"])
def test_a_version_is_a_positive_number_or_latest(api, name, version):
    assert api.send("GET", f"/subjects/{name}/versions/{version}").code == 42202


def test_listings_are_sorted_and_paged(api, name):
    for letter in "cab":
        api.register(name + letter, record(name, "a"))
        api.register(name + letter, record(name, "a", optional=["b"]))
    assert api.get(f"/subjects?subjectPrefix={name}&offset=1&limit=1") == [name + "b"]
    listed = api.get(f"/schemas?subjectPrefix={name}&latestOnly=true")
    assert [(row["subject"], row["version"]) for row in listed] == [(name + letter, 2) for letter in "abc"]
    assert len(api.get(f"/schemas?subjectPrefix={name}&offset=1")) == 5


def test_a_reference_to_latest_is_pinned_and_can_be_resolved(api, name):
    api.register(f"{name}-part", record("Part", name))
    references = [{"name": "Part", "subject": f"{name}-part", "version": -1}]
    text = json.dumps({"type": "record", "name": "Whole", "fields": [{"name": "part", "type": "Part"}]})
    whole = api.register(name, text, references=references)
    assert whole["references"][0]["version"] == 1
    assert api.get(f"/subjects/{name}-part/versions/1/referencedby") == [whole["id"]]
    resolved = api.get(f"/schemas/ids/{whole['id']}?format=resolved")["schema"]
    assert json.loads(resolved)["fields"][0]["type"]["fields"][0]["name"] == name
    assert api.ok("POST", f"/subjects/{name}", {"schema": resolved})["id"] == whole["id"]


def test_a_missing_reference_is_named(api, name):
    body = {"schema": '"Part"', "references": [{"name": "Part", "subject": f"{name}-part", "version": 1}]}
    answer = api.send("POST", f"/subjects/{name}/versions", body)
    assert answer.code == 42201
    assert f"{name}-part" in answer.json["message"]


def test_references_may_go_100_deep_and_no_deeper(api, name):
    api.register(f"{name}-0", '{"type":"object"}', schemaType="JSON")
    for depth in range(1, 102):
        reference = {"name": f"{depth - 1}.json", "subject": f"{name}-{depth - 1}", "version": 1}
        text = json.dumps({"properties": {"next": {"$ref": reference["name"]}}})
        body = {"schemaType": "JSON", "schema": text, "references": [reference]}
        answer = api.send("POST", f"/subjects/{name}-{depth}/versions", body)
        assert answer.status == (200 if depth <= 100 else 422), answer.text
    assert "100 deep" in answer.json["message"]


def test_a_schema_sent_as_an_object_is_a_bad_request_that_names_the_field(api, name):
    answer = api.send("POST", f"/subjects/{name}/versions", {"schema": {"type": "int"}})
    assert (answer.status, answer.code) == (400, 400)
    assert "$.schema" in answer.text


def test_a_long_history_is_searched_as_it_is_now(api, name):
    def schema(field, *, reordered=False):
        attributes = [("x", 1), ("y", 2)]
        return json.dumps(json.loads(record(name, optional=[field])) | dict(attributes[:: -1 if reordered else 1]))

    def found(field, query=""):
        bodies = [{"schema": schema(field, reordered=reordered)} for reordered in (False, True)]
        (version,) = {api.send("POST", f"/subjects/{name}{query}", body).json.get("version") for body in bodies}
        return version

    for number in range(1, 16):
        api.register(name, schema(f"f{number}"))
    assert [found("f1"), found("f7"), found("f15"), found("other")] == [1, 7, 15, None]
    api.ok("DELETE", f"/subjects/{name}/versions/7")
    assert [found("f7"), found("f7", "?deleted=true")] == [None, 7]
    api.ok("DELETE", f"/subjects/{name}/versions/7?permanent=true")
    assert [found("f7", "?deleted=true"), found("f8")] == [None, 8]
    api.purge(name)
    for number in range(20, 0, -1):
        api.register(name, schema(f"f{number}"))
    assert [found("f1"), found("f8"), found("f20")] == [20, 13, 1]
