"""The limits of `/api/v1`, from both sides."""

from tests.support.security import acl


def test_a_page_of_the_trail_has_1000_entries_and_looks_through_20000(empty_api):
    def change(count, prefix):
        empty_api.ok("POST", "/security/acls", [acl(f"{prefix}{n}", "READ", "a") for n in range(count)])

    empty_api.register("first", '"int"')
    change(19_999, "a")
    for asked, given in ((0, 1), (1000, 1000), (1001, 1000)):
        assert len(empty_api.get(f"/api/v1/audit?limit={asked}")["entries"]) == given
    assert len(empty_api.get("/api/v1/audit?subject=first")["entries"]) == 1
    change(1, "b")
    page = empty_api.get("/api/v1/audit?subject=first")
    onward = empty_api.get(f"/api/v1/audit?subject=first&before={page['next']}")
    assert (page["entries"], len(onward["entries"])) == ([], 1)


def test_a_webhooks_url_has_up_to_4000_characters(api, name):
    def create(length):
        url = f"{api.url}/".ljust(length, "a")
        return api.send("POST", "/api/v1/webhooks", {"name": name, "url": url, "subject_prefix": name})

    assert "4,000 characters at most" in create(4001).text
    assert create(4000).status == 200
    api.ok("DELETE", f"/api/v1/webhooks/{name}")


def test_a_migrations_source_has_up_to_1000_characters(api):
    answers = [api.send("POST", "/api/v1/migration", {"source": "s" * length}) for length in (1000, 1001)]
    assert (answers[0].status, "up to 1,000 printable" in answers[1].text) == (204, True)
