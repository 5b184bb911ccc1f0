import json

import pytest

from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source


def test_structs_may_be_nested_100_deep():
    def nested(levels):
        schema = {"type": "string"}
        for _ in range(levels):
            schema = {"type": "struct", "fields": [schema | {"field": "inner"}]}
        return Source("KCONNECT", json.dumps(schema)).validate()

    assert len(nested(100).fields()) == 100
    with pytest.raises(InvalidSchema, match="the limit is 100 levels"):
        nested(101)
