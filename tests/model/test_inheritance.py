from schemary.model import names
from schemary.model.inheritance import default_level, in_force

GLOBAL = ":.__GLOBAL:"


def test_each_check_comes_from_the_nearest_scope_that_sets_it():
    records = {
        ":.a:orders": {"normalize": False, "compatibility": None},
        names.group_scope(".a", "shop"): {"compatibility": "FULL"},
        ":.a:": {"compatibility": "NONE", "compatibilityPolicy": "LENIENT"},
        GLOBAL: {"normalize": True, "validateFields": True},
    }
    rest = {"normalize": False, "compatibilityPolicy": "LENIENT", "validateFields": True}
    assert in_force(records, ":.a:orders", "shop") == {"compatibility": "FULL", **rest}
    assert in_force(records, ":.a:orders", "other") == {"compatibility": "NONE", **rest}


def test_default_metadata_comes_from_the_nearest_record_alone():
    records = {"": {"defaultMetadata": "shared"}, "own": {"normalize": True}, "cleared": {}}
    assert in_force(records, "own") == {"normalize": True}
    assert in_force(records, "cleared") == in_force(records, "unset") == {"defaultMetadata": "shared"}


def test_a_named_context_does_not_inherit_from_the_default_one():
    assert in_force({"": {"compatibility": "NONE"}}, ":.a:orders") == {}


def test_documents_have_no_level_by_default():
    assert [default_level("AVRO"), default_level("OPENAPI"), default_level("AVRO", "FULL")] == [
        "BACKWARD",
        "NONE",
        "FULL",
    ]
