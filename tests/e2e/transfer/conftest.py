import pytest

from schemary.testing import RegistryProcess
from tests.support.cli import Cli
from tests.support.server import Http


@pytest.fixture
def source():
    with RegistryProcess() as server:
        yield Http(server.url)


@pytest.fixture
def target(empty_api):
    return empty_api


@pytest.fixture
def migrate(tmp_path):
    return lambda source, target, *more, **options: Cli(tmp_path)(
        "migrate", "--from", source, "--to", target, *more, **options
    )
