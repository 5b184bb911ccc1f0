import ast
import re

import pytest

from schemary.cli.main import schemary
from schemary.dialects.confluent.errors import CODES
from schemary.errors import SchemaryError
from schemary.formats import limits
from scripts.reference import DOCS, PAGES, Drift, commands, errors_page, limits_page, value_of
from tests.e2e.docs.pages import MANUAL, ROOT, require_known_words


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_pages_are_current(name):
    assert (DOCS / name).read_text(encoding="utf-8") == PAGES[name](), "run: make docs"


@pytest.mark.parametrize("page", MANUAL.values(), ids=MANUAL)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", MANUAL.values(), ids=MANUAL)
def test_commands_in_the_prose_are_real(page):
    for command in re.findall(r"`(schemary [a-z][^`]*)`", page.read_text(encoding="utf-8")):
        require_known_words(command)


def test_every_commands_help_has_an_example_that_is_real():
    for _, command, _ in commands(schemary, ["schemary"]):
        require_known_words(command.example)


def test_a_new_error_code_has_to_be_explained(monkeypatch):
    monkeypatch.setitem(CODES, SchemaryError, 49999)
    with pytest.raises(Drift, match="49999"):
        errors_page()


def test_the_limits_page_follows_a_changed_constant(monkeypatch):
    monkeypatch.setattr(limits, "MAX_REFERENCE_DEPTH", 4321)
    assert "| Length of a chain of references | 4,321 |" in limits_page()


@pytest.mark.parametrize("key", ["NO_SUCH_BOUND", "gateway/MAX_REFERENCE_DEPTH", "MAX_EXAMPLES"])
def test_a_bound_that_is_missing_or_ambiguous_is_refused(key):
    with pytest.raises(Drift, match=key):
        value_of(key)


def test_troubleshooting_quotes_messages_that_the_source_has():
    trees = (ast.parse(file.read_text(encoding="utf-8")) for file in (ROOT / "src").rglob("*.py"))
    literals = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    quoted = re.findall(r"^\| `([^`]+)` \|", MANUAL["troubleshooting.md"].read_text(encoding="utf-8"), re.M)
    assert quoted
    assert [message for message in quoted if message not in literals] == []


def test_the_readme_lists_every_page():
    readme = MANUAL["README.md"].read_text(encoding="utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []
