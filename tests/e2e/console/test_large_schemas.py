"""Large schemas stay quick to show, and all of each can be reached."""

import html
import json
import re

import pytest

from schemary.console.rendering.json_layout import laid_out
from tests.support.server import record
from tests.support.stub import Stub


@pytest.fixture
def holding(console, name):
    """Connects to a registry whose subject `a` has these versions, whatever they are, and gives a page of it."""
    replies = {"/config": {"compatibilityLevel": "NONE"}}

    def hold(*texts, format="JSON", **more):
        replies.update({"/subjects/a/versions": list(range(1, len(texts) + 1))}, **more)
        for number, text in enumerate(texts, 1):
            replies[f"/subjects/a/versions/{number}"] = {"id": number, "schemaType": format, "schema": text}
        return page

    def page(tab=""):
        answer = console.visitor.get(f"/c/{name}/subjects/a{tab}")
        assert answer.status == 200, answer.text[-2000:]
        return answer.text

    with Stub(lambda request: replies.get(request.path.partition("?")[0], (404, {}))) as registry:
        console.visitor.connect(name, registry.url)
        yield hold


def lines(count, word="line"):
    return "\n".join(f"{word} {number}" for number in range(count))


def of_length(characters, field="a"):
    """Already laid out."""
    text = json.dumps({"properties": {field: {}}, "title": ""}, indent=2)
    return text.replace('""', f'"{"x" * (characters - len(text))}"')


def test_a_page_stays_about_as_large_as_its_schema(holding):
    page = holding("{" + "\n" * 300_000 + "}", '{"default":' + "[" * 200 + "0," * 100_000 + "0" + "]" * 200 + "}")
    for tab in ("", "?version=1", "/update", "/download", "/compare"):
        assert len(page(tab)) < 5_000_000, tab


def test_a_long_text_is_shown_and_copied_whole(holding, admin, name):
    # A piece of the page begins at each blank line.
    text = "\n".join("" if number % 100 == 0 else f'<{number}> &amp; "' for number in range(1234))
    holding(text)
    admin.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = admin.open(f"/c/{name}/subjects/a")
    admin.click("Copy the schema")
    admin.sees("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == text
    numbers = " ".join(page.locator(".listing [aria-hidden]").all_text_contents()).split()
    assert numbers == [str(number + 1) for number in range(1234)]


def test_a_long_text_in_a_form_is_folded_until_asked_for_and_is_sent_whole(admin, console, name):
    first, second = of_length(500_000), of_length(500_001)
    console.admin.register(name, "{}", schemaType="JSON")
    console.admin.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    page = admin.open(f"/c/local/subjects/{name}/update")
    field = page.locator("#f-schema")
    for text, folded in ((first, False), (second, True)):
        page.get_by_label("Load a file").set_input_files({"name": "a.json", "mimeType": "", "buffer": text.encode()})
        page.wait_for_function("size => document.getElementById('f-schema').value.length == size", arg=len(text))
        assert field.is_hidden() == folded
    admin.submit("Register version")
    assert json.loads(console.admin.get(f"/subjects/{name}/versions/2")["schema"]) == json.loads(second)
    admin.open(f"/c/local/subjects/{name}/update")
    assert field.is_hidden()
    admin.click("Show the text")
    assert (field.is_visible(), field.input_value()) == (True, second)


def test_colours_end_at_500000_characters(holding):
    page = holding(of_length(500_000), of_length(500_001))
    assert ['class="t-key"' in page(f"?version={number}") for number in (1, 2)] == [True, False]


def test_changed_fields_are_listed_up_to_500000_characters(holding):
    page = holding(of_length(100), of_length(500_000, "b"), of_length(500_001, "b"))
    assert ["What changed" in page(f"/compare?from=1&version={number}") for number in (2, 3)] == [True, False]


def test_lines_are_compared_up_to_500000(holding):
    page = holding(*("\n" * count + last for count, last in ((499_999, "a"), (499_999, "b"), (500_000, "a"))))
    assert "499,995 unchanged lines" in page("/compare?version=2")
    assert "too many lines to show side by side" in page("/compare?version=3")


def test_json_is_indented_up_to_4000000_bytes():
    texts = [json.dumps({"a": "x" * (size - 9)}) for size in (4_000_000, 4_000_001)]
    assert ["\n" in laid_out(text) for text in texts] == [True, False]


def follow(page, tab):
    """The page, and each one that Next leads to."""
    found = [page(tab)]
    while onward := re.search(r'href="(\?[^"]*)">Next<', found[-1]):
        found.append(page(tab.partition("?")[0] + html.unescape(onward[1])))
    return found


def test_a_long_comparison_goes_on_over_pages(holding):
    page = holding(lines(10_000), lines(10_000, "row"), lines(10_001))
    assert [text.count("<tr>") for text in follow(page, "/compare?version=2")] == [10_000]
    first, second = follow(page, "/compare?from=1&version=3&whole=1")
    assert "texts are the same" not in first
    assert (second.count("<tr>"), second.count("<ins>")) == (1, 1)


def test_structure_goes_on_over_pages_or_says_that_it_cannot_be_read(holding):
    page = holding("{", *(json.dumps({"properties": {f"p{n}": {} for n in range(count)}}) for count in (2000, 2001)))
    for number, rows in ((2, [2000]), (3, [2000, 1])):
        assert [text.count('scope="row"') for text in follow(page, f"/structure?version={number}")] == rows
    assert "cannot be read" in page("/structure?version=1")
    assert "Version 1" in page("/compare?from=1")


def test_our_own_referrers_go_on_over_pages(console, name):
    console.admin.register(name, record("Shared"))
    text = json.dumps({"type": "array", "items": "Shared"})
    for number in range(201):
        console.admin.register(f"{name}-{number}", text, references=[{"name": "Shared", "subject": name, "version": 1}])
    pages = follow(lambda tab: console.visitor.get(f"/c/local/subjects/{name}{tab}").text, "/references")
    assert [text.count('<a class="node"') for text in pages] == [200, 1]


def test_200_referrers_are_fetched_from_another_registry_and_the_page_says_if_there_are_more(holding):
    holders = {f"/schemas/ids/{id}/versions": [{"subject": f"s{id}", "version": 1}] for id in range(201)}
    for count in (200, 201):
        text = holding("{}", **holders, **{"/subjects/a/versions/1/referencedby": list(range(count))})("/references")
        assert (text.count('<a class="node"'), "1 more schema" in text) == (200, count == 201)
