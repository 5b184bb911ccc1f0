"""Each limit from both sides, and lists that are longer than what the server does at once."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.apicurio import V2, V3, Artifact, link, v2_export, version_body, zipped
from tests.support.server import record

MANY = 1200


@pytest.fixture
def root(name):
    return f"/contexts/.{name}"


def load(api, root, data):
    return api.send("POST", f"{root}{V3}/admin/import", data, {"Content-Type": "application/zip"})


def refusal(answer):
    assert answer.status == 400, answer.text[:500]
    return answer.json["detail"]


def test_a_group_id_and_an_artifact_id_have_up_to_512_characters(api, root):
    longest = Artifact(api, "g" * 512, "a" * 512, root)
    longest.create('"int"')
    assert longest.content().text == '"int"'
    for group, id in (("g" * 513, "a"), ("g", "a" * 513), ("g", "a" * 1_000_000)):
        reason = refusal(Artifact(api, group, id, root).try_create('"int"'))
        assert ("1 to 512" in reason, len(reason) < 1000) == (True, True)
    assert "1 to 512" in refusal(api.send("POST", f"{root}{V3}/groups", {"groupId": "g" * 513}))


def test_a_label_and_a_branch_id_have_up_to_256_characters(api, name):
    artifact = Artifact(api, name, "a")
    artifact.create('"int"', version="v" * 256, branches=["b" * 256])
    assert artifact.labels(f"branches/{'b' * 256}/versions") == ["v" * 256]
    assert "1 to 256" in refusal(artifact.try_add('"int"', version="v" * 257))
    assert "1 to 256" in refusal(artifact.try_add('"int"', branches=["b" * 257]))
    assert "1 to 256" in refusal(api.send("POST", f"{artifact.path}/branches", {"branchId": "b" * 257}))


def test_a_new_version_joins_up_to_100_branches(api, name):
    artifact, branches = Artifact(api, name, "a"), [f"b{n}" for n in range(101)]
    artifact.create('"int"', branches=branches[:100])
    assert "100 branches at most" in refusal(artifact.try_add('"int"', branches=branches))
    assert (api.get(f"{artifact.path}/branches")["count"], artifact.labels()) == (101, ["1"])


def test_even_a_draft_has_up_to_20000_references(api, name):
    artifact, links = Artifact(api, name, "a"), [link(f"r{n}", name, "b") for n in range(20_001)]
    artifact.create("{}", "JSON", references=links[:-1], isDraft=True)
    for is_draft in (True, False):
        assert "the limit is 20,000" in refusal(artifact.try_add("{}", links, isDraft=is_draft))
    assert "the limit is 20,000" in refusal(
        api.send("PUT", f"{artifact.path}/versions/1/content", version_body("{}", links)["content"])
    )


def test_a_small_zip_unpacks_to_64_mib_at_most(api, root):
    def of_size(size):
        manifest = "{}".center(100)
        return zipped({"m.Manifest.json": manifest, "padding": bytes(size - len(manifest))})

    assert load(api, root, of_size(64 * 2**20)).status == 204
    assert "the limit is 67,108,864" in refusal(load(api, root, of_size(64 * 2**20 + 1)))


def test_an_archives_content_ids_end_where_schema_ids_do(api, root):
    assert "2147483647" in refusal(load(api, root, v2_export((None, "a", "1", 1, 2**31, '"int"'))))
    assert load(api, root, v2_export((None, "a", "1", 1, 2**31 - 1, '"int"'))).status == 204


def test_an_archives_references_are_followed_100_deep(api, root):
    chain = [(None, f"a{n}", "1", n + 1, n + 1, record(f"R{n}"), link("r", None, f"a{n - 1}")) for n in range(102)]
    assert load(api, root, v2_export(chain[0][:-1], *chain[1:])).status == 204
    (flagged,) = api.get(f"{root}{V3}/search/versions?labels=schemary.invalid")["versions"]
    assert (flagged["artifactId"], "100 deep" in flagged["labels"]["schemary.invalid"]) == ("a101", True)


@pytest.fixture
def many(api, root):
    """Their names' order is the reverse of their global IDs'."""
    versions = [(f"g{n % 3}", f"a{MANY - n:04}", "1", n + 1, n + 1, record(f"R{n}")) for n in range(MANY)]
    assert load(api, root, v2_export(*versions)).status == 204
    return root


def test_a_page_has_20_rows_unless_another_size_is_asked_for(api, many):
    for path, kind in ((f"{V3}/search", "artifacts"), (f"{V3}/search", "versions"), (f"{V2}/search", "artifacts")):
        for query, rows in (("", 20), ("limit=0", 0), ("limit=2147483647", MANY), (f"offset={MANY - 1}", 1)):
            page = api.get(f"{many}{path}/{kind}?{query}")
            assert (page["count"], len(page[kind])) == (MANY, rows)
        for query in ("limit=-1", "offset=-1"):
            assert "cannot be negative" in refusal(api.send("GET", f"{many}{path}/{kind}?{query}"))
        assert "whole number" in refusal(api.send("GET", f"{many}{path}/{kind}?limit={10**19}"))


def test_a_long_search_is_complete_in_order_and_follows_each_change(api, many):
    def ids(query):
        return [one["artifactId"] for one in api.get(f"{many}{V3}/search/artifacts?{query}")["artifacts"]]

    assert ids(f"limit={MANY}") == [f"a{n + 1:04}" for n in range(MANY)]
    spaced = json.dumps(json.loads(record(f"R{MANY - 1}")), indent=1).encode()
    found = api.ok("POST", f"{many}{V3}/search/versions?canonical=true", spaced)
    assert [one["artifactId"] for one in found["versions"]] == ["a0001"]

    api.ok("PUT", f"{many}{V3}/groups/g0/artifacts/a{MANY}", {"name": "A"})
    api.ok("DELETE", f"{many}{V3}/groups/g2/artifacts/a0001")
    api.ok("POST", f"{many}{V3}/groups/g1/artifacts", {"artifactId": "a0003", "artifactType": "JSON"})
    assert ids("limit=4") == [f"a{MANY}", "a0002", "a0003", "a0003"]
    assert (ids("artifactId=a0003"), ids("artifactType=JSON")) == (["a0003", "a0003"], ["a0003"])


def test_a_long_search_outlasts_the_deletion_of_what_it_has_found(api, many):
    paths = [f"{V3}/search/versions", f"{V3}/search/artifacts", f"{V2}/search/artifacts"] * 4
    with ThreadPoolExecutor(4) as threads:
        searches = [threads.submit(api.send, "GET", f"{many}{path}?limit={MANY}") for path in paths]
        for group in ("g0", "g1", "g2"):
            api.ok("DELETE", f"{many}{V3}/groups/{group}?permanent=true")
    assert {search.result().status for search in searches} == {200}
    assert api.get(f"{many}{V3}/search/versions")["count"] == 0
