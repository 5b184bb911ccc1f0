"""Two sites that share a key, each of which can be the other's standby, over links that can be cut."""

import gzip
import json
from contextlib import ExitStack

from schemary.testing import RegistryProcess
from tests.support.cli import Cli
from tests.support.relay import Relay
from tests.support.server import Http
from tests.support.services import eventually


class Site(RegistryProcess):
    def __init__(self, folder, *arguments, **options):
        (key := folder / "secret.key").write_text("k" * 32)
        self.own_arguments = ("--secret-key-file", str(key), *arguments)
        super().__init__(*self.own_arguments, **options)
        self.api, self.cli, self.link = Http(self.url), Cli(folder, self.url), Relay(self.port)
        self.address = f"http://127.0.0.1:{self.link.port}"
        """Where the other site finds it."""

    def ready(self):
        """Also before a standby has copied anything."""
        try:
            return Http(self.url).send("GET", "/api/v1/standby").status in (200, 401)
        except OSError:
            return False

    def follow(self, primary):
        """From its next start."""
        self.arguments = (*self.own_arguments, "--standby-of", primary.address)
        return self

    @property
    def status(self):
        return self.api.get("/api/v1/standby")

    def reaches(self, state):
        eventually(lambda: self.status["state"] == state, f"a standby that is {state}")
        return self.status

    def has(self, path):
        return eventually(lambda: (answer := self.api.send("GET", path)).status == 200 and answer, path).json

    def promote(self, **options):
        return self.api.ok("POST", "/api/v1/standby/promote", options)


class Sites(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def add(self, *arguments, following=None, **options):
        site = Site(self.folder, *arguments, **options)
        self.enter_context(site.link)
        return self.enter_context(site.follow(following) if following else site)


def backup_items(path):
    """The audit log in its order, and the rows in none."""
    items = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()[1:-1]]
    return [value for table, value in items if not table], sorted(json.dumps(item) for item in items if item[0])
