import subprocess
import sys

import pytest

from schemary.testing import RegistryProcess, StartFailed

USERS_TESTS = """
import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

@pytest.mark.parametrize("attempt", [1, 2])
def test_starts_empty(schemary_registry, attempt):
    client = SchemaRegistryClient({"url": schemary_registry.url})
    assert client.get_subjects() == []
    assert client.register_schema("orders-value", Schema('"string"', "AVRO")) == 1
"""


def test_installing_the_package_gives_each_test_an_empty_registry(tmp_path):
    (tmp_path / "test_mine.py").write_text(USERS_TESTS)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout


def test_a_server_that_cannot_start_says_why():
    with pytest.raises(StartFailed, match="no-such-flag"), RegistryProcess("--no-such-flag"):
        pass
