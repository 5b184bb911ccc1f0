"""A temporary PostgreSQL cluster. As a pytest plugin: `postgres` for the session, `postgres_url` for each test."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from schemary.testing import free_port
from tests.support.services import eventually, missing


def find_programs():
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = installed[-1] if installed else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


class Postgres:
    durable = True

    def __init__(self, *, standby_of=None):
        self._primary = standby_of
        self.programs = find_programs()
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="schemary-postgres-"))
        self.process = None
        # PostgreSQL refuses to run as root.
        self.process_options = {"cwd": self.folder, **({"user": "nobody"} if os.geteuid() == 0 else {})}
        if "user" in self.process_options:
            shutil.chown(self.folder, "nobody")

    def __enter__(self):
        initdb = [self.programs / "initdb", "-D", "data", "-U", "schemary", "-A", "trust", "--no-sync", "--no-locale"]
        command = [*initdb, "-E", "UTF8"]
        if self._primary:
            copy = ["-D", "data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
            command = [self.programs / "pg_basebackup", "-d", self._primary.url("postgres"), *copy]
        subprocess.run(command, check=True, capture_output=True, **self.process_options)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        command = [self.programs / "postgres", "-D", "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", ""]

        def ready():
            # After a crash, the server will not start until the old one's last process has gone.
            if self.process is None or self.process.poll() is not None:
                with (self.folder / "log").open("ab") as log:
                    self.process = subprocess.Popen(command, stdout=log, stderr=log, **self.process_options)
            return subprocess.run([self.programs / "pg_isready", "-q", "-d", self.url("postgres")]).returncode == 0

        eventually(ready, "PostgreSQL to start")

    def stop(self):
        """With no checkpoint, so the next start recovers as from a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, database):
        return f"postgresql://schemary@127.0.0.1:{self.port}/{database}"

    def run(self, program, *arguments, stdin=None):
        command = [self.programs / program, *arguments]
        return subprocess.run(command, input=stdin, check=True, capture_output=True).stdout

    def sql(self, url, statement):
        return self.run("psql", "-XAtq", "-d", url, "-c", statement).decode().strip()

    def configure(self, **settings):
        """Takes effect in a moment."""
        for name, value in settings.items():
            self.sql(self.url("postgres"), f"ALTER SYSTEM SET {name} = '{value}'")
        self.sql(self.url("postgres"), "SELECT pg_reload_conf()")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        missing("PostgreSQL is not installed. On Debian or Ubuntu: apt-get install postgresql")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture
def postgres_url(postgres):
    """An empty database of this test's own."""
    return postgres.new_database()
