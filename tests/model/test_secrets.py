import msgspec
import pytest

from schemary.model import secrets
from schemary.model.contracts import Metadata, Rule, RuleSet
from schemary.model.errors import Invalid
from schemary.model.secrets import MASK, for_audit, masked, unmasked, without_secrets

STORED = Metadata(properties={"key": "hunter2", "owner": "team-a"}, sensitive=["key"])


@pytest.mark.parametrize("redact", [masked, without_secrets])
def test_a_sensitive_value_is_redacted_and_a_plain_one_is_kept(redact):
    assert b"hunter2" not in msgspec.json.encode(redact(STORED))
    assert (redact(STORED).properties["owner"], redact(STORED).sensitive) == ("team-a", ["key"])


def test_an_untouched_mask_is_restored_and_stays_sensitive():
    assert unmasked(masked(STORED), STORED) == STORED
    assert unmasked(Metadata(properties={"key": MASK}), STORED) == Metadata(None, {"key": "hunter2"}, ["key"])


def test_a_retyped_value_replaces_the_stored_one():
    assert unmasked(Metadata(properties={"key": "new"}), STORED).properties == {"key": "new"}


def test_an_audit_entry_names_properties_and_rules_without_their_values():
    rules = RuleSet(domain_rules=[Rule("encrypt", params={"secret": "hunter2"})])
    assert for_audit({"normalize": True, "default_metadata": STORED, "default_rule_set": rules}) == {
        "normalize": True,
        "default_metadata": {"properties": ["key", "owner"], "sensitive": ["key"]},
        "default_rule_set": ["encrypt"],
    }


SECRET = """secret secret.access.key client.secret token.id private.key approle.secret.id ssl.keystore.password
    sasl.jaas.config basic.auth.user.info rule.executors._default_.param.secret API_KEY sessionToken"""
PUBLIC = """encrypt.kek.name encrypt.kms.key.id access.key.id client.id private.key.id token.uri role.arn dlq.topic
    ssl.keystore.location tokenizer secretary"""


@pytest.mark.parametrize("name", SECRET.split() + PUBLIC.split())
def test_a_rules_secret_parameters_are_known_by_name(name):
    rules = RuleSet(encoding_rules=[Rule("r", params={name: "value"})])
    is_secret = name in SECRET.split()
    assert secrets.holds_secrets(rules) == secrets.holds_secrets(Metadata(properties={name: "value"})) == is_secret
    assert ("value" not in repr(secrets.rules_without_secrets(rules))) == is_secret
    assert ("value" not in repr(secrets.masked_rules(rules))) == is_secret
    assert secrets.unmasked_rules(secrets.masked_rules(rules), rules) == rules


def test_a_mask_is_never_saved_in_place_of_a_renamed_secret():
    stored = RuleSet(domain_rules=[Rule("old", params={"secret": "value"})])
    with pytest.raises(Invalid, match="'secret' is masked"):
        secrets.unmasked_rules(RuleSet(domain_rules=[Rule("new", params={"secret": secrets.MASK})]), stored)
    with pytest.raises(Invalid, match="'new' is masked"):
        secrets.unmasked(Metadata(properties={"new": secrets.MASK}), Metadata(properties={"old": "value"}))
