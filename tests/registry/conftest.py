import pytest

from tests.support.registry import Registry


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry
