"""Show impact, for this registry and for those that a connection leads to."""

import pytest

from tests.support.consoles import Visitor
from tests.support.impact import SECRET, avro, connect
from tests.support.kafka_clients import create_topic
from tests.support.security import acl
from tests.support.stub import Stub
from tests.support.usage import produce

NEW = avro("NEW", "PAID")


@pytest.fixture
def topic(target, kafka_brokers, name):
    """With a declared consumer, and a record that `NEW` cannot read."""
    topic = create_topic(kafka_brokers, name=name)
    id = target.register(f"{topic}-value", avro("NEW", "PAID", "LOST"))["id"]
    produce(kafka_brokers, topic, [b"\0" + id.to_bytes(4) + bytes([2 * len(SECRET)]) + SECRET.encode() + b"\4"])
    target.ok("PUT", f"/api/v1/subjects/{topic}-value/consumers/mailer", {"schema": avro("NEW", "PAID", "LOST")})
    connect(target, kafka_brokers, name)
    yield topic
    target.ok("DELETE", f"/api/v1/connections/{name}")


def test_it_shows_consumers_to_a_viewer_and_a_record_only_to_a_reader(admin, console, target, topic, name):
    page = f"{target.page}/subjects/{topic}-value"
    admin.open(f"{page}/update")
    admin.page.locator("textarea[name=schema]").fill(NEW)
    admin.click("Show impact")
    for text in ("1 record cannot be read with the new schema.", "partition 0, offset 0", SECRET, "mailer"):
        admin.sees(text)

    console.user(name, acl(name, "READ", f"{topic}-value"), acl(name, "DESCRIBE", "second", "CONNECTION"))
    viewer = Visitor(console.url, name)
    shown = viewer.ok(f"{page}/impact?all=1", schema=NEW)
    assert "mailer" in shown
    assert "No record was read, since that needs READ on" in shown
    assert SECRET not in shown
    console.allow(acl(name, "READ", name if target.own else "second", "CONNECTION"))
    assert SECRET in viewer.ok(f"{page}/impact", schema=NEW)


def test_a_registry_of_another_make_is_said_to_have_no_answer(console, name):
    def answer(request):
        path = request.path.partition("?")[0]
        if path == "/subjects/orders/versions":
            return [1]
        if path.startswith("/subjects/orders/versions/"):
            return {"subject": "orders", "version": 1, "id": 1, "schema": NEW}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    with Stub(answer) as registry:
        assert console.visitor.connect(name, registry.url).status == 200
        assert "Only Schemary can" in console.visitor.post(f"/c/{name}/subjects/orders/impact", schema=NEW).text
    console.admin.ok("DELETE", f"/api/v1/connections/{name}")
