import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemary.model.topics import PARTS, SETTINGS, STRATEGIES, NoSubject, checked, part_settings, validation_keys_on

CLASS = "io.confluent.kafka.serializers.subject."


def test_strategies_name_subjects():
    subjects = {name: strategy.subject("t", "key", "a.{B}") for name, strategy in STRATEGIES.items()}
    assert subjects == {
        "TopicNameStrategy": "t-key",
        "RecordNameStrategy": "a.{B}",
        "TopicRecordNameStrategy": "t-a.{B}",
    }
    with pytest.raises(NoSubject, match="needs a schema with a name"):
        STRATEGIES["RecordNameStrategy"].subject("t", "key")


def test_confluents_keys_count_only_in_compat_mode_and_where_redpandas_are_unset():
    settings = {
        "confluent.key.schema.validation": "true",
        "confluent.key.subject.name.strategy": CLASS + "TopicRecordNameStrategy",
    }

    def meaning(settings, mode):
        found = part_settings(settings, "key", mode)
        return found.validate_id, found.strategy.name

    assert meaning(settings, "compat") == (True, "TopicRecordNameStrategy")
    assert meaning(settings, "redpanda") == (False, "TopicNameStrategy")
    settings |= {
        "redpanda.key.schema.id.validation": "false",
        "redpanda.key.subject.name.strategy": "RecordNameStrategy",
    }
    assert meaning(settings, "compat") == (False, "RecordNameStrategy")


def test_validating_payloads_includes_their_ids():
    found = part_settings({"schemary.value.payload.validation": "true"}, "value")
    assert (found.validate_id, found.validate_payload) == (True, True)


@given(st.fixed_dictionaries({}, optional={key: st.sampled_from(each.values) for key, each in SETTINGS.items()}))
def test_a_part_is_governed_by_its_own_keys_alone(settings):
    assert checked(settings) == {key: value or None for key, value in settings.items()}
    for part in PARTS:
        own = {key: value for key, value in settings.items() if f".{part}." in key}
        assert part_settings(settings, part) == part_settings(own, part)
        switched_on = {key for key, value in own.items() if key.endswith(".validation") and value == "true"}
        assert set(validation_keys_on(settings, part)) == switched_on
