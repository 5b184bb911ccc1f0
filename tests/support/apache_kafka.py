"""Apache Kafka on loopback, in KRaft mode. Each node is both a broker and a controller."""

import base64
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from schemary.testing import free_port
from tests.support.java import java_command
from tests.support.services import eventually

_JAVA_OPTIONS = "-Xmx768m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
_SETTINGS = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    # The rest only shorten waits, or save memory.
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.backoff.ms": 100,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
}


class KafkaNode:
    def __init__(self, id, folder):
        self.id, self.port, self.controller_port = id, free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None
        self._data = folder / f"data-{id}"
        self._properties = folder / f"{id}.properties"
        self._log = folder / f"{id}.log"

    def format(self, cluster_id, settings):
        own = {
            "node.id": self.id,
            "log.dirs": self._data,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{self.controller_port}",
        }
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in (own | settings).items()))
        self._launch("kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "--config", self._properties)
        assert self.process.wait() == 0, self.output()

    def start(self):
        """Returns at once. `KafkaCluster.wait_until_ready` waits."""
        self._launch("kafka.Kafka", self._properties)

    def stop(self):
        """As in a crash."""
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def output(self):
        return self._log.read_text()[-4000:]

    def _launch(self, main_class, *arguments):
        command = [*java_command(main_class, options=_JAVA_OPTIONS), *arguments]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


class KafkaCluster:
    """`size` brokers, numbered from 1, with `settings` added to each one's properties. Use it as a context manager."""

    durable = True

    def __init__(self, size=1, settings=None):
        self._folder = Path(tempfile.mkdtemp(prefix="schemary-apache-kafka-"))
        self.nodes = [KafkaNode(id, self._folder) for id in range(1, size + 1)]
        self.address = ",".join(node.address for node in self.nodes)
        self.port = self.nodes[0].port
        replicas = min(size, 3)
        self.settings = {
            **_SETTINGS,
            "controller.quorum.voters": ",".join(f"{node.id}@127.0.0.1:{node.controller_port}" for node in self.nodes),
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": min(size, 2),
            **(settings or {}),
        }

    def __enter__(self):
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        try:
            for node in self.nodes:
                node.format(cluster_id, self.settings)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        for node in self.nodes:
            node.start()
        self.wait_until_ready()

    def stop(self):
        for node in self.nodes:
            node.stop()

    def wait_until_ready(self):
        """Until each node that was started answers, and knows of the others."""
        started = [node for node in self.nodes if node.process]

        def ready(node):
            for each in started:
                assert each.process.poll() is None, each.output()
            admin = AdminClient({"bootstrap.servers": node.address, "log_level": 0, "reconnect.backoff.max.ms": 200})
            try:
                return admin.list_topics(timeout=2).brokers.keys() >= {each.id for each in started}
            except KafkaException:
                return False

        eventually(lambda: all(map(ready, started)), "Apache Kafka to start", seconds=150)
