import json

import pytest

from tests.support.security import acl
from tests.support.server import record
from tests.support.stub import Stub

PROTO = 'syntax = "proto3";\nmessage Ping {\n  string sender = 1;\n  int64 sent_at = 7;\n}\n'
OPENAPI = "openapi: 3.0.3\ninfo:\n  title: Pets\n  version: '1'\npaths: {}\n"


def search(browser, text):
    browser.fill({"Search": text})
    browser.page.wait_for_url(lambda url: f"q={text}" in url)
    return [row[0] for row in browser.rows]


def test_the_list_gives_each_subjects_figures_and_finds_it_by_name_or_id(admin, target, name):
    first = target.register(f"{name}-orders", record(name, "id"))["id"]
    latest = target.register(f"{name}-orders", record(name, "id", optional=["note"]))["id"]
    target.register(f"{name}-pings", PROTO, schemaType="PROTOBUF")
    admin.open(f"{target.page}/subjects?q={name}")
    assert admin.rows[0][:5] == [f"{name}-orders", "Avro", str(latest), "2", "2"]
    assert admin.rows[1][:2] == [f"{name}-pings", "Protobuf"]
    figures = admin.page.locator(".figure dd").all_inner_texts()
    assert (int(figures[0]), figures[2:]) == (len(target.get("/subjects")), ["BACKWARD", "READWRITE"])
    admin.check_accessibility()
    assert search(admin, f"{name.upper()}-P") == [f"{name}-pings"]
    assert search(admin, str(first))[0] == f"{name}-orders ID {first} is version 1"
    assert search(admin, "nothing-of-the-kind") == []
    admin.sees("No subject matches")


def test_internal_and_soft_deleted_subjects_are_shown_on_request_and_contexts_filter(admin, target, name):
    for subject in (f"_{name}", f"{name}-gone", f":.{name}:{name}", name):
        target.register(subject, record(name))
    target.ok("DELETE", f"/subjects/{name}-gone")
    admin.open(f"{target.page}/subjects?q={name}")
    assert [row[0] for row in admin.rows] == [f":.{name}:{name}", name]
    admin.fill({"Show internal": True, "Show soft-deleted": True, "Context": "."})
    admin.page.wait_for_url(lambda url: "deleted=1" in url and "context=." in url)
    admin.page.reload()
    assert [row[0] for row in admin.rows] == [f"_{name}", name, f"{name}-gone Soft-deleted Delete permanently"]


def test_our_own_subjects_are_found_by_field_and_group_but_only_as_far_as_the_user_may_see(browse, console, name):
    properties = {"outer": {"properties": {f"{name}_json": {}}}}
    schemas = {
        "avro": ("AVRO", record("R", f"{name}_avro")),
        "json": ("JSON", json.dumps({"properties": properties})),
        "proto": ("PROTOBUF", PROTO.replace("sender", f"{name}_proto")),
        "record-name": ("AVRO", record(name)),
        "unread": ("AVRO", record("R", f"{name}_unread")),
    }
    prefix = name[::-1]
    for subject, (format, text) in schemas.items():
        console.admin.register(f"{prefix}-{subject}", text, schemaType=format)
    body = {"artifactId": "a", "artifactType": "AVRO"}
    body["firstVersion"] = {"content": {"content": record("R"), "contentType": "application/json"}}
    console.admin.ok("POST", f"/apis/registry/v3/groups/{prefix}/artifacts", body)
    console.user(
        name, acl(name, "READ", prefix, pattern="PREFIXED"), acl(name, "READ", f"{prefix}-unread", permission="DENY")
    )
    browser = browse(console.url).sign_in(name)
    assert browser.page.locator(".figure dd").all_inner_texts() == ["6", "0", "Hidden", "Hidden"]
    assert search(browser, name) == [f"{prefix}-{kind} field {name}_{kind}" for kind in ("avro", "json", "proto")]
    browser.open(f"/c/local/subjects?group={prefix}")
    assert [row[0] for row in browser.rows] == [f"{prefix}:a Group {prefix}"]
    browser.open(f"/c/local/subjects/{prefix}-unread", status=403)
    browser.open(f"/c/local/subjects/{prefix}-avro")
    assert "needs write" in browser.page.get_by_role("link", name="Update schema").get_attribute("data-tip")


def test_a_remote_list_is_paged_in_full_and_its_soft_deleted_subjects_are_not_fetched_unasked(admin, console, name):
    subjects = [f"s{number:04}" for number in range(2345)]

    def answer(request):
        path, _, query = request.path.partition("?")
        if path == "/subjects":
            offset = int(query.partition("offset=")[2] or 0)
            return subjects[offset : offset + 1000]
        known = {"/config": {"compatibilityLevel": "FULL"}, "/subjects/s2344/versions": [4, 9]}
        return (known | {"/subjects/s2344/versions/9": {"id": 77, "schema": '"int"'}}).get(path, (404, {}))

    with Stub(answer) as stub:
        console.visitor.connect(name, f"http://{stub.address}")
        admin.open(f"/c/{name}/subjects?page=46")
        admin.submit("Next")
        admin.sees("2,301\N{EN DASH}2,345 of 2,345")
        assert admin.rows[-1][:5] == ["s2344", "Avro", "77", "9", "2"]
        assert admin.page.locator(".figure dd").all_inner_texts() == ["2,345", "Not fetched", "FULL", "Unknown"]
        assert not any("deleted" in request["path"] for request in stub.requests)


def test_a_subject_shows_its_schema_its_metadata_and_any_two_versions_side_by_side(admin, target, name):
    metadata = {"properties": {"owner": "checkout", "pager": "hush-hush"}, "sensitive": ["pager"]}
    steps = [(), ("coupon",), ("coupon", "gift")]
    ids = [target.register(name, record(name, "id", optional=more), metadata=metadata)["id"] for more in steps]
    page = admin.open(f"{target.page}/subjects/{name}")
    assert page.locator(".code .t-string", has_text="gift").count() == 1
    assert "checkout" in admin.text
    assert "hush-hush" not in page.content()
    admin.check_accessibility()
    with page.expect_event("load"):
        admin.fill({"Version": 2})
    assert "gift" not in page.locator(".code").inner_text()
    with page.expect_download() as download:
        admin.click("Download")
    assert json.loads(download.value.path().read_text()) == json.loads(record(name, "id", optional=["coupon"]))

    admin.open(f"{target.page}/subjects/{name}/compare?from=1")
    assert page.locator(".sides h2").all_inner_texts() == [f"Version 1 · ID {ids[0]}", f"Version 3 · ID {ids[2]}"]
    added = json.loads("[" + "".join(page.locator("ins").all_inner_texts()) + "]")
    assert ([field["name"] for field in added], page.locator("del").count()) == (["coupon", "gift"], 0)
    admin.check_accessibility()
    admin.submit("History")
    assert [row[:2] for row in admin.rows[:3]] == [
        ["Version 3 Current", str(ids[2])],
        ["Version 2", str(ids[1])],
        ["Version 1", str(ids[0])],
    ]


@pytest.mark.parametrize(
    ("format", "text", "table"),
    [
        ("AVRO", record("R", optional=["note"]), [["Field", "Type", "Default"], ["note", "null"]]),
        (
            "JSON",
            '{"properties": {"a": {"type": "string"}}, "required": ["a"]}',
            [["Property", "Type", "Required"], ["a", "Yes"]],
        ),
        ("PROTOBUF", PROTO, [["Field", "Type", "Number"], ["Ping.sent_at", "7"]]),
        ("AVRO", '"string"', None),
        ("OPENAPI", OPENAPI, None),
    ],
    ids=["avro", "json", "protobuf", "primitive", "openapi"],
)
def test_structure_is_a_table_in_the_formats_own_terms(admin, target, name, format, text, table):
    target.register(name, text, schemaType=format)
    page = admin.open(f"{target.page}/subjects/{name}/structure")
    if table:
        assert [page.locator("thead th").all_inner_texts(), admin.rows[-1][::2]] == table
    else:
        assert "no shape that a table could show" in admin.text


def test_references_are_drawn_both_ways_and_lead_to_each_other(admin, target, name):
    target.register(f"{name}%2Fping.proto", PROTO.replace("Ping", name), schemaType="PROTOBUF")
    text = f'syntax = "proto3";\nimport "ping.proto";\nmessage Log {{\n  {name} ping = 1;\n}}\n'
    references = [{"name": "ping.proto", "subject": f"{name}/ping.proto", "version": 1}]
    target.register(name, text, schemaType="PROTOBUF", references=references)
    page = admin.open(f"{target.page}/subjects/{name}/references")
    admin.check_accessibility()
    with page.expect_event("load"):
        page.locator(".outgoing a").click()
    assert page.locator("h1").inner_text().strip() == f"{name}/ping.proto"
    assert page.locator(".incoming a strong").all_inner_texts() == [name]


def test_usage_lists_the_topics_where_a_gateway_saw_each_version(admin, console, name):
    id = console.admin.register(name, record(name))["id"]
    admin.open(f"/c/local/subjects/{name}/usage")
    admin.sees("Nothing is known of this subject's records")
    console.admin.ok("POST", "/api/v1/sightings", {"seen": [["orders", id]]})
    admin.page.reload()
    assert [row[:3] for row in admin.rows] == [["orders", "1", str(id)]]


def test_the_keyboard_leads_from_anywhere_to_a_subject_and_the_dark_theme_stays(admin, console, name):
    console.admin.register(name, record(name))
    page = admin.open("/c/local/subjects")
    admin.click("Switch between light and dark")
    page.keyboard.press("/")
    page.keyboard.insert_text(name)
    page.wait_for_url(lambda url: name in url)
    page.keyboard.press("ArrowDown")
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    assert (page.title(), page.locator("html").get_attribute("data-theme")) == (f"{name} · Schemary", "dark")
    admin.check_accessibility()
