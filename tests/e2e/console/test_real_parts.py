"""What is saved in the console takes effect in a webhook's receiver and in a gateway."""

import base64
import hmac
import ssl
import struct

from confluent_kafka import Producer

from schemary.testing import RegistryProcess
from tests.support.certificates import Authority
from tests.support.gateway import GatewayProcess
from tests.support.server import Http, record
from tests.support.services import eventually
from tests.support.stub import Stub


def https_receiver(ca, received):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*ca.issue("receiver"))
    return Stub(lambda request: received.append((request.headers, request.body)) or {}, tls=context)


def test_a_webhook_is_signed_and_sent_over_https_only_to_a_trusted_receiver(browse, tmp_path):
    ca, received, leaked, secrets = Authority(tmp_path), [], [], {}
    with (
        https_receiver(ca, received) as trusted,
        https_receiver(Authority(tmp_path, "other"), leaked) as untrusted,
        RegistryProcess(env={"SSL_CERT_FILE": str(ca.cert)}) as server,
    ):
        browser, api = browse(server.url), Http(server.url)
        for name, receiver in (("trusted", trusted), ("untrusted", untrusted)):
            browser.open("/admin/webhooks")
            browser.click("New webhook")
            browser.fill({"Name": name, "URL": receiver.url, "Send": "changes", "Actions": "version."})
            browser.click("Create")
            secrets[name] = browser.page.locator(".secret code").inner_text()
        api.register("orders", record("Order"))
        eventually(
            lambda: all(hook.get("failures") or hook.get("last_delivered_at") for hook in api.get("/api/v1/webhooks")),
            "both outcomes",
        )
        browser.open("/admin/webhooks")
        assert browser.rows[0][2] == "No failures"
        assert "certificate is not trusted" in browser.rows[1][2]
    (headers, body), key = received[0], base64.b64decode(secrets["trusted"].removeprefix("whsec_"))
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    assert leaked == []


def test_a_gateway_enforces_what_the_topic_page_saved_and_its_sightings_fill_usage(browse, kafka_brokers, name):
    with RegistryProcess() as server, GatewayProcess(kafka_brokers, server.url) as gateway:
        browser, api = browse(server.url), Http(server.url)
        id = api.register(f"{name}-value", record("Order", "a"))["id"]
        producer, header = Producer({"bootstrap.servers": gateway.address}), struct.pack(">bi", 0, id)

        def error_of(value):
            errors = []
            producer.produce(name, value, on_delivery=lambda error, _: errors.append(error and error.name()))
            assert producer.flush(60) == 0
            return errors[0]

        assert error_of(b"no schema") is None
        browser.open(f"/admin/topics/{name}")
        browser.fill({"schemary.value.payload": "true"})
        browser.submit("Save")
        assert eventually(lambda: error_of(b"no schema"), "the gateway to refuse") == "INVALID_RECORD"
        assert (error_of(header + b"\x08x"), error_of(header + b"\x02x")) == ("INVALID_RECORD", None)
        producer.close()
        eventually(lambda: api.get(f"/api/v1/sightings?id={id}"), "a sighting")
        browser.open(f"/c/local/subjects/{name}-value/usage")
        assert browser.page.locator("#seen tbody :is(th, td)").all_inner_texts()[:3] == [name, "1", str(id)]
