"""Who may report usage, what each caller learns of it, and who is noted as fetching a schema."""

from tests.support.security import Secured, acl
from tests.support.services import eventually
from tests.support.usage import V1, V2, V3


def test_usage_needs_its_own_grant_and_names_a_topic_only_to_those_who_may_see_it():
    with Secured("--maintenance-seconds", "0.2") as server:
        id = server.admin.register("Order", V1)["id"]
        server.admin.register("Order", V2)
        author = server.user("author", acl("author", "READ", "Order"), acl("author", "WRITE", "Order"))
        gateway = server.user("gateway", acl("gateway", "WRITE", "sightings", "ADMIN"))
        partition = {"partition": 0, "start": 0, "runs": [[["value", "id", id], 0, 6, 7]]}
        topic = {"cluster": "c", "topic": "secret", "compacted": False, "partitions": [partition]}
        report = {"stamp": {"reporter": "r", "sequence": 1}, "topics": [topic]}
        assert gateway.send("POST", "/api/v1/usage/reports", report).status == 403
        server.allow(acl("gateway", "WRITE", "usage", "ADMIN"))
        gateway.ok("POST", "/api/v1/usage/reports", report)
        assert gateway.send("PUT", "/api/v1/usage/watches/local/secret", {}).status == 403

        refusal = author.send("POST", "/subjects/Order/versions", {"schema": V3})
        explained = author.send("POST", "/compatibility/subjects/Order/versions?explain=true", {"schema": V3})
        assert refusal.status == 409
        for answer in (refusal, explained):
            assert "A topic still holds records of version 1." in answer.text
            assert "secret" not in answer.text
        assert author.get("/api/v1/usage/topics") == author.get("/api/v1/usage/subjects/Order")["topics"] == []
        assert author.send("POST", "/subjects/Order/versions?force=true", {"schema": V3}).status == 403
        server.allow(acl("author", "DESCRIBE", "secret-value"))
        explained = author.ok("POST", "/compatibility/subjects/Order/versions?explain=true", {"schema": V3})
        stored = {"topic": "secret", "cluster": "c", "records": 7, "partition": 0, "offset": 6}
        assert explained["findings"][0]["stored"] == stored
        assert author.send("DELETE", "/api/v1/usage/topics/secret").status == 403

        server.admin.register("Order", V3, "?force=true")
        server.admin.ok("DELETE", "/api/v1/usage/topics/secret")
        assert all(
            action in server.admin.send("GET", "/api/v1/audit").text
            for action in ("compatibility.skip", "usage.forget")
        )

        author.get(f"/schemas/ids/{id}")
        server.admin.get(f"/apis/registry/v3/ids/contentIds/{id + 1}")

        def fetches():
            return [
                (each["principal"], each["version"]) for each in author.get("/api/v1/usage/subjects/Order")["fetches"]
            ]

        eventually(lambda: fetches() == [("author", 1), ("admin", 2)], "the fetches to be stored")
