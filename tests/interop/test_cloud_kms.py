"""The clouds' KMSs, through their own libraries and on loopback: moto for AWS, and stand-ins for the other two.

Confluent's drivers judge the ciphertext. Every credential is made up, and a dead proxy stops any other request.
"""

import json
import ssl
import time
from base64 import b64decode, b64encode, urlsafe_b64decode, urlsafe_b64encode

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from schemary.api.keys import Kek
from schemary.kms.errors import KmsError, NoCredentials
from schemary.kms.wrapping import unwrap, wrap
from schemary.testing import free_port
from tests.support.certificates import Authority
from tests.support.stub import Stub

MATERIAL = b"\x1a\x10" + bytes(range(16))


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    dead = f"http://127.0.0.1:{free_port()}"
    for variable, value in {"http_proxy": dead, "https_proxy": dead, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(variable, value)
        monkeypatch.setenv(variable.upper(), value)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")


@pytest.fixture
def tls(tmp_path, monkeypatch):
    authority, context = Authority(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*authority.issue("kms"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority.cert))
    return context


def test_aws(monkeypatch):
    import boto3
    from confluent_kafka.schema_registry.rules.encryption.awskms.aws_driver import AwsKmsDriver
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    server.start()
    try:
        kms = boto3.Session("id", "secret", region_name="eu-west-1").client("kms")
        arn = kms.create_key()["KeyMetadata"]["Arn"]
        props = {"access.key.id": "id", "secret.access.key": "secret"}
        theirs = AwsKmsDriver().new_kms_client(props, f"aws-kms://{arn}").get_aead(f"aws-kms://{arn}")
        kek = Kek("k", "aws-kms", arn, True, props)
        assert theirs.decrypt(b64decode(wrap(kek, MATERIAL)), b"") == MATERIAL
        in_role = Kek("k", "aws-kms", arn, True, props | {"role.arn": "arn:aws:iam::123456789012:role/keys"})
        assert unwrap(in_role, b64encode(theirs.encrypt(MATERIAL, b"")).decode()) == MATERIAL
        with pytest.raises(KmsError, match="AWS KMS failed"):
            unwrap(kek, "AAAA")
    finally:
        server.stop()


class KeyVault(Stub):
    """One RSA key with two versions."""

    keys = {digit * 32: rsa.generate_private_key(65537, 2048) for digit in "ab"}
    latest = "a" * 32

    def answer(self, request):
        if "authorization" not in request.headers:
            # The library wants the resource to be a parent domain of the vault.
            resource = self.url.replace("127.", "")
            return 401, {}, {"www-authenticate": f'Bearer authorization="{self.url}/tenant", resource="{resource}"'}
        _, _, *rest = filter(None, request.path.partition("?")[0].split("/"))
        version = rest[0] if rest and rest[0] in self.keys else self.latest
        key, kid = self.keys[version], f"{self.url}/keys/k/{version}"
        if request.command == "GET":
            modulus = urlsafe_b64encode(key.public_key().public_numbers().n.to_bytes(256)).decode()
            public = {"kid": kid, "kty": "RSA", "key_ops": ["encrypt", "decrypt"], "n": modulus, "e": "AQAB"}
            return {"key": public, "attributes": {"enabled": True}}
        body = json.loads(request.body)
        assert body["alg"] == "RSA-OAEP-256"
        oaep = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
        operation = key.public_key().encrypt if rest[-1] == "encrypt" else key.decrypt
        return {
            "kid": kid,
            "value": urlsafe_b64encode(operation(urlsafe_b64decode(body["value"] + "=="), oaep)).decode(),
        }


def test_azure(tls, monkeypatch):
    from azure.core.credentials import AccessToken
    from confluent_kafka.schema_registry.rules.encryption.azurekms.azure_driver import AzureKmsClient

    class Credential:
        def get_token(self, *scopes, **options):
            return AccessToken("made-up", int(time.time()) + 3600)

    monkeypatch.setattr("schemary.kms.azure.ClientSecretCredential", lambda *given: Credential())
    props = dict.fromkeys(["tenant.id", "client.id", "client.secret"], "made-up")
    with KeyVault(tls=tls) as vault:
        key = f"{vault.url}/keys/k"
        with pytest.raises(NoCredentials):
            wrap(Kek("k", "azure-kms", key, True), MATERIAL)
        assert vault.requests == []
        theirs = AzureKmsClient(f"azure-kms://{key}", Credential()).get_aead(f"azure-kms://{key}")
        kek = Kek("k", "azure-kms", key, True, props | {"encrypt.azure.key.version.save": "true"})
        assert unwrap(kek, b64encode(theirs.encrypt(MATERIAL, b"")).decode()) == MATERIAL
        wrapped = wrap(kek, MATERIAL)
        vault.latest = "b" * 32
        assert theirs.decrypt(b64decode(wrapped), b"") == unwrap(kek, wrapped) == MATERIAL


def test_gcp(tls, monkeypatch):
    from google.cloud.kms_v1 import KeyManagementServiceClient

    name = "projects/p/locations/l/keyRings/r/cryptoKeys/k"

    def answer(request):
        path, body = request.path.partition("?")[0], json.loads(request.body)
        if path == f"/v1/{name}:encrypt":
            return {"ciphertext": b64encode(b64decode(body["plaintext"])[::-1]).decode()}
        if path == f"/v1/{name}:decrypt":
            return {"plaintext": b64encode(b64decode(body["ciphertext"])[::-1]).decode()}
        return 403, {"error": {"message": "Permission denied"}}

    pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    props = dict.fromkeys(["client.id", "client.email", "private.key.id"], "made-up")
    with Stub(answer, tls) as kms:
        monkeypatch.setattr(KeyManagementServiceClient, "_DEFAULT_ENDPOINT_TEMPLATE", kms.address)
        props |= {"private.key": KeyVault.keys["a" * 32].private_bytes(*pem).decode(), "token.uri": kms.url}
        kek = Kek("k", "gcp-kms", name, True, props)
        assert b64decode(wrapped := wrap(kek, MATERIAL)) == MATERIAL[::-1]
        assert unwrap(kek, wrapped) == MATERIAL
        with pytest.raises(KmsError, match="Permission denied"):
            wrap(Kek("k", "gcp-kms", f"{name}2", True, props), MATERIAL)
        with pytest.raises(KmsError, match="not a private key"):
            wrap(Kek("k", "gcp-kms", name, True, props | {"private.key": "junk"}), MATERIAL)
