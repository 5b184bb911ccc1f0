from tests.support.server import record


def level(api, scope):
    return api.get(f"/config/{scope}?defaultToGlobal=true")["compatibilityLevel"]


def test_a_level_comes_from_the_subject_then_its_context_then_all_contexts(empty_api):
    api = empty_api
    assert api.get("/config") == {"compatibilityLevel": "BACKWARD"}
    assert api.ok("PUT", "/config", {"compatibility": "full"}) == {"compatibility": "FULL"}
    assert (level(api, "s"), level(api, ":.c:s")) == ("FULL", "BACKWARD")
    api.ok("PUT", "/config/:.__GLOBAL:", {"compatibility": "FORWARD"})
    assert (level(api, "s"), level(api, ":.c:s")) == ("FULL", "FORWARD")
    api.ok("PUT", "/contexts/c/config", {"compatibility": "NONE"})
    api.ok("PUT", "/config/s", {"compatibility": "BACKWARD_TRANSITIVE"})
    assert (level(api, "s"), level(api, ":.c:s")) == ("BACKWARD_TRANSITIVE", "NONE")
    assert api.ok("DELETE", "/config/s") == {"compatibilityLevel": "BACKWARD_TRANSITIVE"}
    assert level(api, "s") == "FULL"


def test_setting_something_else_on_a_subject_does_not_weaken_its_inherited_level(api, name):
    api.ok("PUT", f"/config/:.{name}:", {"compatibility": "FULL_TRANSITIVE"})
    api.ok("PUT", f"/config/:.{name}:s", {"normalize": True})
    assert level(api, f":.{name}:s") == "FULL_TRANSITIVE"


def test_a_put_changes_only_the_fields_given_and_null_clears_one(api, name):
    api.ok("PUT", f"/config/{name}", {"compatibility": "FULL", "normalize": True, "compatibilityGroup": "g"})
    api.ok("PUT", f"/config/{name}", {"compatibilityGroup": None})
    assert api.get(f"/config/{name}") == {"compatibilityLevel": "FULL", "normalize": True}


def test_unknown_levels_and_modes_are_refused(api, name):
    assert api.send("PUT", f"/config/{name}", {"compatibility": "SIDEWAYS"}).code == 42203
    assert api.send("PUT", f"/mode/{name}", {"mode": "WRITEONLY"}).code == 42204
    assert api.send("GET", f"/mode/{name}").code == 40409


def test_read_only_blocks_changes_but_not_known_schemas(api, name):
    api.register(name, record(name))
    api.ok("PUT", f"/mode/{name}", {"mode": "READONLY"})
    assert api.register(name, record(name))["version"] == 1
    assert api.send("POST", f"/subjects/{name}/versions", {"schema": record(name, optional=["a"])}).code == 42205
    assert api.send("DELETE", f"/subjects/{name}").code == 42205
    assert api.send("PUT", f"/config/{name}", {"compatibility": "NONE"}).code == 42205


def test_import_keeps_ids_and_versions_and_later_ids_follow_them(api, name):
    subject = f":.{name}:s"
    assert api.send("POST", f"/subjects/{subject}/versions", {"schema": record("A"), "id": 40}).code == 42205
    api.ok("PUT", f"/mode/:.{name}:", {"mode": "IMPORT"})
    assert api.send("POST", f"/subjects/{subject}/versions", {"schema": record("A")}).code == 42205
    api.register(subject, record("A"), id=40, version=7)
    api.register(subject, record("B", "incompatible"), id=30, version=3)
    assert api.get(f"/subjects/{subject}/versions") == [3, 7]
    api.ok("DELETE", f"/mode/:.{name}:")
    later = api.register(subject, record("A", optional=["a"]))
    assert (later["id"], later["version"]) == (41, 8)


def test_import_gives_no_id_or_version_a_second_meaning_even_after_a_permanent_delete(api, name):
    def attempt(schema, id, version):
        return api.send("POST", f"/subjects/:.{name}:s/versions", {"schema": schema, "id": id, "version": version})

    api.ok("PUT", f"/mode/:.{name}:", {"mode": "IMPORT"})
    assert attempt(record("A"), 5, 1).status == 200
    assert attempt(record("B"), 5, 2).code == 42205
    assert attempt(record("B"), 6, 1).code == 42205
    api.purge(f":.{name}:s")
    assert attempt(record("B"), 5, 1).code == 42205
    assert attempt(record("A"), 5, 1).status == 200


def test_a_verbatim_import_keeps_the_text_and_is_still_found_by_lookup(api, name):
    api.ok("PUT", f"/mode/:.{name}:", {"mode": "IMPORT"})
    assert api.register(f":.{name}:s", record("A"), "?verbatim=true", id=9)["schema"] == record("A")
    assert api.ok("POST", f"/subjects/:.{name}:s", {"schema": record("A").replace(" ", "")})["id"] == 9


def test_entering_import_needs_force_where_there_are_subjects(api, name):
    api.register(name, record(name))
    assert api.send("PUT", f"/mode/{name}", {"mode": "IMPORT"}).code == 42205
    assert api.ok("PUT", f"/mode/{name}?force=true", {"mode": "IMPORT"}) == {"mode": "IMPORT"}
    assert api.get(f"/subjects/{name}/versions") == [1]


def test_each_context_has_its_own_ids_under_either_spelling(api, name):
    assert api.ok("POST", f"/contexts/{name}/subjects/{name}/versions", {"schema": record("Inner")})["id"] == 1
    assert api.get(f"/contexts/.{name}/subjects") == [f":.{name}:{name}"]
    for path in (
        f"/contexts/{name}/schemas/ids/1",
        f"/schemas/ids/1?subject=:.{name}:",
        f"/schemas/ids/1?subject={name}",
    ):
        assert "Inner" in api.get(path)["schema"]
    assert api.get(f"/subjects/{name}/versions/1")["subject"] == f":.{name}:{name}"
    assert api.get(f"/schemas?subjectPrefix={name}") == []


def test_an_alias_stands_for_its_subject(api, name):
    api.register(name, record(name))
    api.ok("PUT", f"/config/{name}-alias", {"alias": name})
    assert api.get(f"/subjects/{name}-alias/versions/1")["subject"] == name
    assert api.get(f"/schemas?subjectPrefix={name}-alias&aliases=true")[0]["aliases"] == [f"{name}-alias"]


def test_only_an_explicit_null_clears_a_mode(api, name):
    api.ok("PUT", f"/mode/{name}", {"mode": "READONLY"})
    assert api.send("PUT", f"/mode/{name}", {"Mode": "READONLY"}).status == 422
    assert api.get(f"/mode/{name}") == {"mode": "READONLY"}
    api.ok("PUT", f"/mode/{name}", {"mode": None})
    assert api.send("GET", f"/mode/{name}").code == 40409


def test_an_empty_alias_or_group_is_not_shown(api, name):
    api.ok("PUT", f"/config/{name}", {"compatibility": "FULL", "alias": "", "compatibilityGroup": ""})
    assert api.get(f"/config/{name}") == {"compatibilityLevel": "FULL"}


def test_the_root_takes_a_post_and_errors_have_the_phrases_that_clients_look_for(api, name):
    assert api.ok("POST", "/", {"any": "thing"}) == {}
    assert "is not a valid version id" in api.send("GET", f"/subjects/{name}/versions/0").json["message"]
    refusal = api.send("PUT", f"/config/{name}", {"compatibility": "SIDEWAYS"})
    assert "Invalid compatibility level" in refusal.json["message"]
