import html
import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemary.console.rendering import highlighting
from schemary.console.rendering.highlighting import Highlighter, highlighted

SPAN = re.compile(r'<span class="t-[a-z]+">|</span>')
PIECES = [
    *"<>&\"'\\/*#:-?|!%@$.,{}[]() \t\r\n\ufeff\0a1é",
    "<!--",
    "<script>",
    "</span>",
    "&lt;",
    "type ",
    "---\n",
    "\n  ",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from([1, 1, 1, 300]))
def test_any_text_is_shown_whole_and_as_text(piece, times):
    for language in ("json", "yaml", "xml", "protobuf", "graphql", "text"):
        assert SPAN.sub("", str(highlighted(piece * times, language))) == html.escape(piece * times, quote=False)


@pytest.mark.parametrize(
    ("language", "text", "css_class", "token"),
    [
        ("json", '  "name": "Order",', "t-key", '"name"'),
        ("json", '  "name": "Order",', "t-string", '"Order"'),
        ("protobuf", "message A { int32 id = 1; }", "t-word", "message"),
        ("protobuf", "  int32 id = 1; // Never 0", "t-comment", "// Never 0"),
        ("protobuf", "/* One\ntwo */", "t-comment", "/* One\ntwo */"),
        ("graphql", "type A { id: ID }", "t-word", "type"),
        ("xml", '<element name="id"/>', "t-string", '"id"'),
        ("yaml", "openapi: 3.1.0", "t-key", "openapi"),
    ],
)
def test_each_language_has_colours(language, text, css_class, token):
    assert f'<span class="{css_class}">{token}</span>' in highlighted(text, language)


def test_once_a_page_has_used_its_time_the_rest_is_plain(monkeypatch):
    monkeypatch.setattr(highlighting, "thread_time", count(step=0.3).__next__)
    colour = Highlighter("json")
    assert ["<span" in colour('"<"') for _ in range(3)] == [True, True, False]
    assert colour('"<"') == '"&lt;"'
