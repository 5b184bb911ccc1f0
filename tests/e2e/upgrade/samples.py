"""What a release stored, and what it answered: where the files are, and how a store gets in and out of one."""

import gzip
import json
from contextlib import suppress
from pathlib import Path

from tests.support.services import eventually
from tests.support.stub import Stub
from tests.support.topics import Topic

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in FOLDER.glob("*/secret.key"))
STORES = "sqlite", "postgres", "kafka"


class Sample:
    def __init__(self, release):
        self.folder = FOLDER / release
        self.key_file, self.backup = self.folder / "secret.key", self.folder / "sqlite.backup"
        # Otherwise the audit entries would be dropped once the sample is a year old.
        self.arguments = "--secret-key-file", str(self.key_file), "--audit-days", "36500"

    def read(self, name):
        return gzip.decompress((self.folder / f"{name}.gz").read_bytes())

    def write(self, name, data):
        (self.folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))

    def facts(self, store):
        """The credentials that the release gave out, its rows' keys, and its answers."""
        return json.loads(self.read(f"{store}.facts.json"))

    def save(self, name, url, postgres=None):
        if url.startswith("sqlite"):
            data = _sqlite_file(url).read_bytes()
        elif url.startswith("postgres"):
            data = postgres.run("pg_dump", "--no-owner", "--dbname", url)
        else:
            messages = [[part and part.hex() for part in message] for message in Topic(url).messages()]
            data = json.dumps(messages).encode()
        self.write(f"{name}.store", data)

    def load(self, name, url, postgres=None):
        """With the store's own tools, so that no code of today's has touched it."""
        data = self.read(f"{name}.store")
        if url.startswith("sqlite"):
            _sqlite_file(url).write_bytes(data)
        elif url.startswith("postgres"):
            postgres.run("psql", "-Xq", "--set=ON_ERROR_STOP=1", "--dbname", url, stdin=data)
        else:
            topic = Topic(url)
            topic.create()
            topic.produce([part and bytes.fromhex(part) for part in message] for message in json.loads(data))


def _sqlite_file(url):
    return Path(url.removeprefix("sqlite:///"))


def peer_at(port, answer):
    """The far end of a sample's webhook and connection. Their URLs are sealed, so the port cannot change."""

    def bind():
        with suppress(OSError):
            return Stub(answer, port=port)

    return eventually(bind, f"port {port}, which another test may be using", seconds=150)
