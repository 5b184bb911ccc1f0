"""Java programs, with the libraries that a Maven pom lists.

Maven keeps its downloads in ~/.m2. Classpaths and compiled classes go in build/interop, under a hash of their inputs.
"""

import fcntl
import os
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

from tests.support.services import missing

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "interop"
POM = ROOT / "tests" / "interop" / "pom.xml"

# These programs are short-lived, so a quick start is worth more than peak speed.
_JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]
_LIST_LIBRARIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"


def classpath(pom=POM):
    """Downloads the libraries if need be."""
    if not (shutil.which("mvn") and shutil.which("javac")):
        missing("This needs Maven and a JDK, 17 or later. On Debian or Ubuntu: apt-get install maven default-jdk")

    def resolve(file):
        _run(["mvn", "--batch-mode", "--quiet", "--file", pom, _LIST_LIBRARIES, f"-Dmdep.outputFile={file}"])

    file = _built("classpath", pom.read_bytes(), resolve)
    if not all(Path(jar).exists() for jar in file.read_text().split(os.pathsep)):
        resolve(file)
    return file.read_text()


def java_command(main_class, *, pom=POM, options=()):
    """For a class of one of the libraries."""
    return [*_JAVA, *options, "-cp", classpath(pom), main_class]


class JavaProgram:
    """One source file in the default package, compiled once. A call runs it, and returns what it printed."""

    def __init__(self, source, pom=POM):
        libraries = classpath(pom)

        def compile_to(folder):
            _run(["javac", "-encoding", "UTF-8", "-proc:none", "-cp", libraries, "-d", folder, source])

        classes = _built(source.stem, source.read_bytes() + libraries.encode(), compile_to)
        self.command = [*_JAVA, "-cp", f"{classes}{os.pathsep}{libraries}", source.stem]

    def __call__(self, *arguments, input=""):
        return _run([*self.command, *arguments], input)


def _built(name, inputs, build):
    """The path that `build` has filled, now or in an earlier run with the same inputs."""
    BUILD.mkdir(parents=True, exist_ok=True)
    path = BUILD / f"{name}-{sha256(inputs).hexdigest()[:16]}"
    # Test processes that run side by side would race, here and in Maven's own folder.
    with (BUILD / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = path.with_suffix(".draft")
            build(draft)
            draft.rename(path)
    return path


def _run(command, input=""):
    done = subprocess.run(list(map(str, command)), input=input, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{command[0]} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout
