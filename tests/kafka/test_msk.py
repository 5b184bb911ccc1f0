"""MSK IAM, with made-up credentials, against a listener on loopback that keeps the token."""

import base64
import os
import re
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest
from confluent_kafka import Consumer, Producer
from confluent_kafka.admin import AdminClient

from schemary.kafka.clients import Cluster
from schemary.kafka.msk import MskSigner
from schemary.kafka.settings import parse_kafka_url
from schemary.store.errors import Unusable
from schemary.testing import free_port

METADATA, HANDSHAKE, VERSIONS, AUTHENTICATE = 3, 17, 18, 36
IAM = "sasl.mechanism=AWS_MSK_IAM&security.protocol=SASL_PLAINTEXT"


@pytest.fixture(autouse=True)
def aws(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "BOTO_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("BOTO_CONFIG", str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")


def receive_token(listener):
    """Answers as a broker until the client authenticates."""
    ranges = b"".join(struct.pack(">hhhB", api, 0, 1, 0) for api in (METADATA, HANDSHAKE, AUTHENTICATE))
    replies = {VERSIONS: b"\0\0\4" + ranges + bytes(5), HANDSHAKE: b"\0\0\0\0\0\1\0\x0bOAUTHBEARER"}
    with listener.accept()[0] as connection, connection.makefile("rb") as stream:
        connection.settimeout(30)
        while True:
            request = stream.read(int.from_bytes(stream.read(4)))
            api = int.from_bytes(request[:2])
            if api == AUTHENTICATE:
                return request.partition(b"auth=Bearer ")[2].partition(b"\1")[0].decode()
            connection.sendall(struct.pack(">i", 4 + len(replies[api])) + request[4:8] + replies[api])


def signed_request(token):
    return dict(parse_qsl(urlsplit(base64.urlsafe_b64decode(token + "==").decode()).query))


@pytest.mark.parametrize("kind", [AdminClient, Consumer, Producer])
def test_each_kind_of_client_sends_a_signed_request_without_being_polled(kind):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        token = pool.submit(receive_token, listener)
        settings, _ = parse_kafka_url(f"kafka://127.0.0.1:{listener.getsockname()[1]}?{IAM}&sasl.aws.region=eu-west-1")
        client = Cluster(settings.config()).open(kind, {"group.id": "g", "enable.sparse.connections": False})
        request = signed_request(token.result())
        del client
    assert request["Action"] == "kafka-cluster:Connect"
    assert re.fullmatch(r"MADEUP/\d{8}/eu-west-1/kafka-cluster/aws4_request", request["X-Amz-Credential"])


@pytest.mark.parametrize(
    ("broker", "region"),
    [
        ("b-1.main.abc.c2.kafka.us-east-2.amazonaws.com", "us-east-2"),
        ("boot-x.c1.kafka-serverless.ap-south-1.amazonaws.com", "ap-south-1"),
        ("kafka.internal", "eu-north-1"),
    ],
)
def test_the_region_is_the_brokers_or_else_the_environments(broker, region, monkeypatch):
    """No client is opened."""
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    config = parse_kafka_url(f"kafka://{broker}:9098?sasl.mechanism=AWS_MSK_IAM")[0].config()
    config = MskSigner(config).for_librdkafka(config)
    token, expiry = config["oauth_cb"](None)
    assert config["security.protocol"] == "SASL_SSL"
    assert f"/{region}/" in signed_request(token)["X-Amz-Credential"]
    assert 600 < expiry - time.time() <= 900


@pytest.mark.parametrize(("query", "cause"), [("", "region"), ("&sasl.aws.region=eu-west-1", "no AWS credentials")])
def test_what_is_missing_is_named(open_node, monkeypatch, query, cause):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(Unusable, match=cause):
        open_node(f"kafka://127.0.0.1:{free_port()}?{IAM}{query}")
