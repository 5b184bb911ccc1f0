import re

import pytest

PROTO = 'syntax = "proto3";\nmessage M {\n  %s id = 1; // the key\n}\n'
AVRO = '{"type": "record", "name": "R",\n "fields": [\n   {"name": "id",   "type": "%s"}\n ]}'
JSON = '{"type": "object",\n  "properties": {\n    "id":   {"type": "%s"}}}'


def checked(admin, page, name, text):
    admin.open(f"{page}/subjects/{name}/update")
    admin.fill({"Schema": text})
    admin.click("Check compatibility")
    admin.sees("Not compatible")
    return admin.page.locator("textarea[name=schema]")


@pytest.mark.parametrize(
    ("format", "old", "new", "mended"),
    [
        ("AVRO", AVRO % "long", AVRO % "int", AVRO.replace('"%s"', '["long", "int"]')),
        ("JSON", JSON % "number", JSON % "integer", JSON % "number"),
        ("PROTOBUF", PROTO % "int64", PROTO % "string", PROTO % "int64"),
    ],
    ids=["avro", "json", "protobuf"],
)
def test_a_finding_leads_to_its_line_and_its_fix_is_applied_and_checked(admin, target, name, format, old, new, mended):
    target.register(name, old, schemaType=format)
    editor = checked(admin, target.page, name, new)
    admin.page.locator("button.position").first.click()
    selected = editor.evaluate("field => field.value.slice(field.selectionStart, field.selectionEnd)")
    assert selected == new.split("\n")[2].strip()
    admin.click("Apply this fix")
    admin.sees(re.compile("Compatible under BACKWARD"))  # A string would match "Not compatible" too.
    assert editor.input_value() == mended
    editor.press("Control+z")
    assert editor.input_value() == new


def test_a_fix_is_not_applied_to_a_text_that_changed_after_the_check(admin, console, name):
    console.admin.register(name, AVRO % "long")
    editor = checked(admin, "/c/local", name, AVRO % "int")
    admin.check_accessibility()
    editor.fill(AVRO % "boolean")
    admin.click("Apply this fix")
    admin.sees("Check it again first")
    assert editor.input_value() == AVRO % "boolean"


def test_the_line_numbers_follow_the_text_as_it_scrolls(admin):
    page = admin.open("/c/local/new-subject")
    admin.fill({"Schema": "a\n" * 999 + "a"})
    page.locator("textarea[name=schema]").evaluate("field => field.scrollTo(0, 500 * 20)")
    page.wait_for_function("() => document.querySelector('.line-numbers').textContent.startsWith('501\\n')")
