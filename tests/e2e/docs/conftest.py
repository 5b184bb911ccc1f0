import shutil

import pytest

from tests.e2e.docs.sandbox import Sandbox
from tests.support.kafka import find_program
from tests.support.services import missing


@pytest.fixture
def box(tmp_path, request):
    if not (find_program() and shutil.which("curl") and shutil.which("git")):
        missing("The manual's examples need curl, git and `pip install noida-db`.")
    with Sandbox(tmp_path, request) as box:
        yield box
