"""A Kafka broker. As a pytest plugin: `kafka_brokers` for the session, `kafka_url` for each test.

It is noida-db, or Apache Kafka with --interop, or the cluster at SCHEMARY_TEST_KAFKA=HOST:PORT. Tests share it, so each
makes topics of its own.
"""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import uuid
from importlib.util import find_spec
from pathlib import Path

import pytest

from schemary.testing import free_port
from tests.support.apache_kafka import KafkaCluster
from tests.support.services import eventually, listening, missing


def find_program():
    """The binary itself, since the package's launcher leaves it running when stopped."""
    package = find_spec("noida_db")
    if package is None:
        return None
    program = Path(package.origin).with_name("noida-db")
    if not os.access(program, os.X_OK):
        program.chmod(0o755)
    return program


class Broker:
    """noida-db's Kafka, or any `command` that runs a broker in the foreground, given {port}, {spare_port}, {folder}."""

    def __init__(self, command=None):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="schemary-kafka-"))
        self.durable = command is not None
        program = shlex.quote(str(find_program()))
        command = command or f"{program} start --only kafka --kafka-port {{port}} --data-dir data"
        places = {"port": self.port, "spare_port": free_port(), "folder": self.folder}
        self._command = [word.format(**places) for word in shlex.split(command)]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log)
        eventually(lambda: listening(self.port) or self.process.poll() is not None, "the broker to start")
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]

    def stop(self):
        """As in a crash, except that noida-db is given time to save."""
        self.process.send_signal(signal.SIGKILL if self.durable else signal.SIGTERM)
        self.process.wait()


def new_topic_name():
    return f"test-{uuid.uuid4().hex}"


def _new_broker(config):
    if config.getoption("interop"):
        return KafkaCluster()
    if not find_program():
        missing("There is no Kafka broker. Run `pip install noida-db`, or set SCHEMARY_TEST_KAFKA=HOST:PORT.")
    return Broker()


@pytest.fixture(scope="session")
def kafka_brokers(pytestconfig):
    """The bootstrap string."""
    if real := os.environ.get("SCHEMARY_TEST_KAFKA"):
        yield real
        return
    with _new_broker(pytestconfig) as broker:
        yield broker.address


@pytest.fixture
def own_broker(pytestconfig):
    """A broker for this test alone, which it may `stop` and `start`."""
    with _new_broker(pytestconfig) as broker:
        yield broker


@pytest.fixture
def kafka_url(kafka_brokers):
    """A store's URL, whose topic does not exist yet."""
    return f"kafka://{kafka_brokers}/{new_topic_name()}"
