"""A reader's terminal after `make run`, in which every address and default leads to a server of the test's own."""

import re
import shutil
import subprocess
from contextlib import ExitStack
from functools import cached_property

from schemary.testing import RegistryProcess, free_port
from tests.e2e.docs.pages import ROOT
from tests.support.certificates import Authority
from tests.support.cli import PROGRAM
from tests.support.gateway import free_ports
from tests.support.kafka import Broker
from tests.support.security import Issuer, Receiver
from tests.support.services import eventually

PROGRAMS = (PROGRAM, "cat", "cp", "curl", "git", "mkdir", "openssl")
"""All that is on the path, so an example cannot install or deploy anything."""

PASSWORD = "a-reader's-Pa55word"

STAND_INS = {
    "http://127.0.0.1:8081": lambda box: box.url,
    "http://localhost:8081": lambda box: box.url,
    "http://schemary:8081": lambda box: box.url,
    "https://registry:8081": lambda box: box.url,
    "http://old:8081": lambda box: box.url,
    "http://new:8081": lambda box: box.second.url,
    "http://apicurio:8080": lambda box: box.third.url,
    "https://east:8081": lambda box: f"http://127.0.0.1:{box.regions['east']}",
    "https://west:8081": lambda box: f"http://127.0.0.1:{box.regions['west']}",
    "sqlite:///east.db": lambda _: "sqlite:///east.db",
    "sqlite:///west.db": lambda _: "sqlite:///west.db",
    "--host 0.0.0.0": lambda _: "--host 127.0.0.1",
    "localhost:8081": lambda box: box.url.partition("://")[2],
    "localhost:9092": lambda box: box.broker.address,
    "kafka:9092": lambda box: box.broker.address,
    "127.0.0.1:19092": lambda box: box.gateway,
    "127.0.0.1:29092": lambda box: box.gateway,
    "postgresql://schemary@db/registry": lambda box: box.database,
    "https://id.example.com/realms/data": lambda box: box.issuer.url,
    "https://hooks.example.com": lambda box: box.receiver.url,
}
_KNOWN = re.compile("|".join(map(re.escape, STAND_INS)))
# Anything that may name a place, once each known address has been replaced with a NUL.
_UNKNOWN = re.compile(
    r"://|[\w\]\0]:\d{2,5}\b|\d\.\d+\.\d+\.\d|localhost|\0[\w.,:@-]|curl (?![\s\S]*\0)|(?i:_(?:host|port))="
    r"|(?:(?i:hosts|brokers)|--(?:host|port|upstream|listen|registry|\S+-urls?))[= ](?!\0)"
)


class Sandbox(ExitStack):
    def __init__(self, folder, request):
        super().__init__()
        self.folder, self._request, self._running = folder, request, {}
        self.port, self.gateway = free_port(), f"127.0.0.1:{free_ports()}"
        self.ca = Authority(folder)
        shutil.copytree(ROOT / "examples", folder / "examples")
        (folder / "bin").mkdir()
        for program in map(shutil.which, PROGRAMS):
            (folder / "bin" / program.rpartition("/")[2]).symlink_to(program)
        (folder / ".curlrc").write_text("fail-with-body\nsilent\n")
        self.env = {
            "PATH": str(folder / "bin"),
            "HOME": str(folder),
            "PASSWORD": PASSWORD,
            "SSL_CERT_FILE": str(self.ca.cert),
            "SCHEMARY_PORT": str(self.port),
        }

    def __enter__(self):
        self.broker = self.enter_context(Broker())
        self.env["SCHEMARY_BROKERS"] = self.broker.address
        self.callback(lambda: [self.stop(name) for name in list(self._running)])
        return self

    regions = cached_property(lambda _: {"east": free_port(), "west": free_port()})
    second = cached_property(lambda self: self.enter_context(RegistryProcess()))
    third = cached_property(lambda self: self.enter_context(RegistryProcess()))
    issuer = cached_property(lambda self: self.enter_context(Issuer()))
    receiver = cached_property(lambda self: self.enter_context(Receiver()))
    database = cached_property(lambda self: self._request.getfixturevalue("postgres_url"))

    @property
    def url(self):
        """Of the registry that the last `schemary serve` started, or else of a plain one."""
        if "serve" not in self._running:
            self.run("schemary serve")
        return self.env["SCHEMARY_REGISTRY_HOSTS"]

    def local(self, text):
        """`text` with its addresses replaced. One that has no stand-in fails the test before anything is sent."""
        unknown = _UNKNOWN.search(_KNOWN.sub("\0", text))
        assert not unknown, f"STAND_INS has nothing for the address at {unknown[0]!r} in: {text}"
        return _KNOWN.sub(lambda address: STAND_INS[address[0]](self), text)

    def run(self, command, shown=None):
        """It has to succeed, unless what is shown is a refusal. A server is left running, as in another terminal."""
        script = self.local(command)
        if region := re.search(r"\bschemary serve .*sqlite:///(east|west)\.db", script):
            port = self.regions[region[1]]
            self._start(region[1], script.replace("schemary serve", f"exec schemary serve --port {port}"))
            return eventually(lambda: self._shell(f"curl http://127.0.0.1:{port}/health/ready")[0] == 0, script)
        if server := re.search(r"\bschemary (serve|gateway)\b", script):
            return self._start(server[1], script.replace(server[0], f"exec {server[0]}"))
        code, output = self._shell(script, SCHEMARY_REGISTRY_HOSTS=self.url)
        assert shown is None or output.strip() == shown.strip(), command
        assert code == (1 if re.search("^(✗|Error:)", shown or "", re.M) else 0), f"{command}\n{output}"
        return output

    def stop(self, name):
        process = self._running.pop(name)
        process.terminate()
        assert process.wait(30) == 0, self.log(name)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def _shell(self, script, **env):
        done = subprocess.run(
            ["/bin/sh", "-c", f"exec 2>&1; {script}"],
            input=PASSWORD,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            cwd=self.folder,
            env=self.env | env,
            timeout=120,
        )
        return done.returncode, done.stdout

    def _start(self, name, script):
        if name in self._running:
            self.stop(name)
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(["/bin/sh", "-c", script], stdout=log, stderr=log, cwd=self.folder, env=self.env)
        self._running[name] = process

        def wait_for(condition):
            eventually(lambda: process.poll() is not None or condition(), script)
            assert process.poll() is None, self.log(name)

        wait_for(lambda: re.search("Listening on|Schemary is at", self.log(name)))
        if name == "serve":
            self.env["SCHEMARY_REGISTRY_HOSTS"] = url = re.search(r"Schemary is at (\S+),", self.log(name))[1]
            wait_for(lambda: self._shell(f"curl {url}/health/ready")[0] == 0)
