"""ENCRYPT and ENCRYPT_PAYLOAD."""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

from schemary.contracts.ciphertext import FIELD_RULE, CannotDecrypt, Cipher, encryption_of
from schemary.contracts.errors import RuleFailed
from schemary.contracts.fields import ENCRYPTABLE
from schemary.contracts.walker import Leaf
from schemary.formats.shapes import reachable
from schemary.formats.source import Source
from schemary.model.contracts import Rule, rules_in
from schemary.records.record_schema import RecordSchema
from schemary.records.rules.keys import Key, KeyRequest, Keys, NoKey, NoSuchKey


def with_room_for_ciphertext(schema: RecordSchema) -> RecordSchema:
    """Java encrypts an Avro UUID as any other string, and the ciphertext is no UUID."""
    if schema.format != "AVRO" or not any(rule.type == FIELD_RULE for rule in rules_in(schema.rule_set)):
        return schema
    if not any(shape.logical == "uuid" and shape.type == "STRING" for shape in reachable(schema.schema.shape(None))):
        return schema

    def as_string(node: dict[str, Any]) -> dict[str, Any]:
        if (node.get("type"), node.get("logicalType")) == ("string", "uuid"):
            del node["logicalType"]
        return node

    tree = json.loads(schema.schema.render("resolved"), object_hook=as_string)
    return schema.with_source(Source("AVRO", json.dumps(tree)))


class Cryptor:
    """One rule of one schema. Raises `CannotEncrypt` if the rule's parameters will not do."""

    def __init__(self, rule: Rule, schema: RecordSchema, subjects: Sequence[str], keys: Keys) -> None:
        self.encryption, self._format = encryption_of(rule, schema.metadata), schema.format
        self._subjects, self._keys = list(subjects), keys
        self._for_writing = KeyRequest(self.encryption, subjects[0])
        self._ciphers: dict[bytes, Cipher] = {}
        self._last_good: dict[int, Cipher] = {}

    def key_for_writing(self) -> Key:
        return self._keys.key(self._for_writing)

    def encrypt(self, plaintext: bytes) -> bytes:
        key = self.key_for_writing()
        return self.encryption.join(key.version, self._cipher(key).encrypt(plaintext))

    def decrypt(self, value: str | bytes) -> bytes:
        """Raises `NoKey` or `CannotDecrypt`. The ciphers tell a wrong key, so each subject's can be tried."""
        version, ciphertext = self.encryption.split(value)
        if cipher := self._last_good.get(version):
            try:
                return cipher.decrypt(ciphertext)
            except CannotDecrypt:
                del self._last_good[version]
        failures: list[NoKey | CannotDecrypt] = []
        for subject in self._subjects:
            try:
                cipher = self._cipher(self._keys.key(KeyRequest(self.encryption, subject, version)))
                plaintext = cipher.decrypt(ciphertext)
            except (NoKey, CannotDecrypt) as error:
                failures.append(error)
            else:
                self._last_good[version] = cipher
                return plaintext
        raise min(failures, key=lambda error: isinstance(error, NoSuchKey))

    def encrypt_field(self, leaf: Leaf, value: Any, holder: Any) -> Any:
        if value is None:
            return None
        if leaf.type not in ENCRYPTABLE or leaf.logical or not isinstance(value, str):
            kind = leaf.logical or leaf.type.lower()
            raise RuleFailed(f"{leaf.field.path} is of type {kind}, and only strings and bytes can be encrypted")
        if leaf.type == "STRING":
            return b64encode(self.encrypt(value.encode())).decode()
        return self._shown(self.encrypt(self._bytes(value)))

    def stored(self, leaf: Leaf, value: str) -> str | bytes:
        """A field's value, as `decrypt` takes it."""
        return value if leaf.type == "STRING" else self._bytes(value)

    def plain(self, leaf: Leaf, plaintext: bytes) -> str:
        """What `decrypt` gave, as the field's value."""
        try:
            return plaintext.decode() if leaf.type == "STRING" else self._shown(plaintext)
        except UnicodeDecodeError:
            raise CannotDecrypt("what it hides is not UTF-8") from None

    def _cipher(self, key: Key) -> Cipher:
        if (cipher := self._ciphers.get(key.material)) is None:
            cipher = self._ciphers[key.material] = Cipher(self.encryption.algorithm, key.material)
        return cipher

    def _bytes(self, shown: str) -> bytes:
        return shown.encode("latin-1") if self._format == "AVRO" else b64decode(shown)

    def _shown(self, data: bytes) -> str:
        return data.decode("latin-1") if self._format == "AVRO" else b64encode(data).decode()
