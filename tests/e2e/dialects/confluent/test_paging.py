from tests.support.server import record


def test_pages_read_in_turn_are_the_whole_listing_also_after_a_write(api, name):
    for subject in range(6):
        for size in range(subject + 1):
            api.register(f"{name}{subject}", record("R", optional="abcdef"[:size]))

    def listed(query):
        return [(each["subject"], each["version"]) for each in api.get(f"/schemas?subjectPrefix={name}&{query}")]

    for deletion in (f"{name}0", f"{name}3/versions/2"):
        for query in ("deleted=false", "deleted=true", "latestOnly=true"):
            pages = [listed(f"{query}&offset={offset}&limit=4") for offset in range(0, 24, 4)]
            assert [each for page in pages for each in page] == listed(query)
        api.ok("DELETE", f"/subjects/{deletion}")
        assert listed("deleted=false&offset=8&limit=4") == listed("deleted=false")[8:12]
