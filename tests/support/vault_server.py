"""HashiCorp Vault in development mode, with its transit engine. As a pytest plugin: `vault`, for the session."""

import shutil
import subprocess
import uuid

import pytest

from schemary.testing import free_port
from tests.support.server import Http
from tests.support.services import eventually, listening, missing


class VaultServer:
    token = "root-token-for-tests"

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = Http(self.url, {"X-Vault-Token": self.token})
        self.env = {"VAULT_ADDR": self.url, "VAULT_TOKEN": self.token}

    def __enter__(self):
        options = f"-dev-listen-address=127.0.0.1:{self.port}", f"-dev-root-token-id={self.token}"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(["vault", "server", "-dev", "-dev-no-store-token", *options], **quiet)
        try:
            eventually(lambda: listening(self.port) and self._mount(), "Vault")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def new_key(self):
        """Its `kmsKeyId`."""
        name = uuid.uuid4().hex
        self.api.ok("POST", f"/v1/transit/keys/{name}", {})
        return f"{self.url}/transit/keys/{name}"

    def _mount(self):
        return self.api.send("POST", "/v1/sys/mounts/transit", {"type": "transit"}).status == 204


@pytest.fixture(scope="session")
def vault():
    if not shutil.which("vault"):
        missing("This needs HashiCorp Vault: micromamba install -c conda-forge vault")
    with VaultServer() as server:
        yield server
