from tests.support.server import record


def resource(name, *associations):
    return {"resourceName": name, "resourceNamespace": name, "resourceId": name, "associations": list(associations)}


def test_a_topic_with_no_association_gets_an_empty_list(api, name):
    assert api.get(f"/associations/resources/-/{name}?resourceType=topic&associationType=value") == []


def test_a_weak_association_links_a_subject_and_keeps_it_from_being_deleted(api, name):
    assert api.send("POST", "/associations", resource(name, {"subject": name})).code == 40907
    api.register(name, record(name))
    api.ok("POST", "/associations", resource(name, {"subject": name}))
    (found,) = api.get(f"/associations/resources/-/{name}")
    assert (found["subject"], found["lifecycle"], found["associationType"]) == (name, "WEAK", "value")
    assert api.get(f"/associations/subjects/{name}") == api.get(f"/associations/resources/{name}") == [found]
    assert api.send("DELETE", f"/subjects/{name}").code == 40904
    assert api.send("DELETE", f"/associations/resources/{name}?cascadeLifecycle=true").status == 204
    assert api.ok("DELETE", f"/subjects/{name}") == [1]


def test_a_frozen_association_owns_its_subject_and_takes_it_along(api, name):
    subject, wish = f":.{name}:{name}-value", {"schema": {"schema": record(name)}}
    assert api.ok("POST", "/associations", resource(name, wish))["associations"][0]["subject"] == subject
    api.ok("POST", "/associations", resource(name, wish))
    changed = {"schema": record(name, optional=["a"])}
    assert api.send("POST", "/associations", resource(name, {"schema": changed})).code == 40903
    assert api.send("POST", f"/subjects/{subject}/versions", changed).code == 40908
    assert api.send("POST", "/associations", resource(f"{name}-2", {"subject": subject})).code == 40905
    assert api.send("DELETE", f"/associations/resources/{name}").code == 40908
    api.ok("DELETE", f"/associations/resources/{name}?cascadeLifecycle=true")
    assert api.send("GET", f"/subjects/{subject}/versions").code == 40401
    assert api.get(f"/subjects/{subject}/versions?deleted=true") == [1]
    api.ok("POST", "/associations", resource(name, {"schema": changed}))
    assert api.get(f"/subjects/{subject}/versions") == [2]


def test_a_dry_run_changes_nothing(api, name):
    api.ok("POST", "/associations?dryRun=true", resource(name, {"schema": {"schema": record(name)}}))
    assert api.get(f"/associations/resources/{name}") == api.get(f"/subjects?subjectPrefix=:.{name}:") == []


def test_in_a_batch_each_resource_succeeds_or_fails_whole(api, name):
    good = {"opType": "UPSERT", "schema": {"schema": record(name)}}
    bad = {"opType": "CREATE", "associationType": "key", "schema": {"schema": "{"}}
    answer = api.send(
        "POST", "/associations:batchMutate", {"requests": [resource(f"{name}-1", good, bad), resource(name, good)]}
    )
    assert answer.status == 207
    assert answer.json["results"][0]["error"]["error_code"] == 42201
    queries = {"requests": [{"resourceId": f"{name}-1"}, {"resourceName": name}]}
    failed, done = (
        row["result"] for row in api.ok("POST", "/associations:batchGet?includeSchemas=true", queries)["results"]
    )
    assert "associations" not in failed
    assert done["associations"][0]["schema"]["version"] == 1


def test_a_batch_answers_with_what_the_resource_has_in_the_end(api, name):
    create = {"opType": "CREATE", "schema": {"schema": record(name)}}
    api.ok("POST", "/associations", resource(name, create | {"associationType": "key", "schema": {"schema": '"int"'}}))
    steps = resource(name, create, {"opType": "DELETE", "cascadeLifecycle": True})
    (answer,) = api.ok("POST", "/associations:batchMutate", {"requests": [steps]})["results"]
    assert [row["associationType"] for row in answer["result"]["associations"]] == ["key"]


def test_the_method_decides_whether_a_new_association_with_a_schema_is_frozen(api, name):
    wish, path = {"schema": {"schema": record(name)}}, f"/associations/resources/{name}"
    assert api.send("POST", "/associations", resource(name, wish | {"frozen": False})).code == 42212
    assert api.send("PUT", path, resource(name, wish | {"frozen": True})).code == 42212
    assert api.ok("PUT", path, resource(name, wish))["associations"][0]["frozen"] is False
