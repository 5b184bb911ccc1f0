import pytest

from tests.support.standby import Sites


@pytest.fixture
def sites(tmp_path):
    with Sites(tmp_path) as sites:
        yield sites


@pytest.fixture
def pair(sites):
    primary = sites.add()
    standby = sites.add(following=primary)
    standby.reaches("following")
    return primary, standby
