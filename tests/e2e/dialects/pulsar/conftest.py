import pytest

from tests.support.pulsar import Topic


@pytest.fixture
def topic(api, name):
    """In a tenant of its own."""
    return Topic(api, name)
