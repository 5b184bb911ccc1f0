"""A child process that runs jobs under limits of time and memory.

Native code can neither be interrupted nor survive an abort, so the only sure limit is a process that can be killed.
It is a plain subprocess: a server's worker is a daemonic child, which `multiprocessing` forbids to have children.
The limit counts CPU time, so that a busy machine changes no verdict. How the child ended tells whether the job was at
fault. If it was not, the job is run again.

Jobs and outcomes are pickles, each behind its length, on a socket that only the two processes hold.
"""

import faulthandler
import fcntl
import os
import pickle
import resource
import signal
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from schemary.errors import SchemaryError
from schemary.runtime.garbage_collection import collect_less_often

R = TypeVar("R")
Args = TypeVarTuple("Args")

SECONDS = 10.0
MEGABYTES = 1024
LENGTH = struct.Struct("!Q")
ATTEMPTS = 2
SLACK_SECONDS = 10.0

_JOB_FAILED = 70
"""The exit status of a child whose job ran out of memory or stack."""
_CRASHES = {_JOB_FAILED, -signal.SIGABRT, -signal.SIGSEGV, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE}

_BOOT = "import sys; sys.path[:] = sys.argv[4:]; from schemary.runtime.isolation import serve; serve(*sys.argv[1:4])"
_ADVICE = "Simplify the schema: look for deep nesting, or many combinations of oneOf, anyOf and allOf."


class TooCostly(SchemaryError):
    """A job passed its limit of time or memory, or crashed its process."""


class Busy(SchemaryError):
    """The job was not run to its end, through no fault of its own, and may be tried again."""


class ChildLost(Busy):
    """Something else killed the process, or it got too little of the CPU."""

    def __init__(self) -> None:
        super().__init__("The process that checks schemas was killed, or got too little CPU time. Try again shortly.")


class Limits(NamedTuple):
    seconds: float
    """Of CPU time."""
    megabytes: int

    @property
    def wall_seconds(self) -> float:
        """After this long, a child that is still within its CPU time counts as starved."""
        return 2 * self.seconds + SLACK_SECONDS

    def error_for(self, status: int | None) -> SchemaryError:
        """Why a child ended with this exit status, which is negative for a signal."""
        if status == -signal.SIGPROF:
            return TooCostly(f"Work on this schema was stopped at the limit of {self.seconds:g} s. {_ADVICE}")
        if status in _CRASHES:
            return TooCostly(
                f"Work on this schema ran out of stack or of its {self.megabytes} MB of memory, or crashed. {_ADVICE}"
            )
        return ChildLost()


class Child:
    def __init__(self, limits: Limits) -> None:
        import subprocess

        self.channel, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), *map(str, limits), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def stop(self) -> int | None:
        """Returns the exit status."""
        with self.process, self.channel:
            self.process.kill()
        return self.process.returncode


class _Fork:
    """A child that starts with its parent's imports and parsed schemas, which halves the time of a short command."""

    def __init__(self, limits: Limits) -> None:
        self.channel, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        inherited = megabytes_of(os.getpid())
        self._pid = os.fork()
        if not self._pid:
            try:
                faulthandler.disable()
                self.channel.close()
                os.close(self._lifeline)
                os.dup2(lifeline, 0)
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                serve(theirs.fileno(), limits.seconds, limits.megabytes + inherited)
            finally:
                os._exit(1)
        theirs.close()
        os.close(lifeline)

    @staticmethod
    def is_safe() -> bool:
        """Another thread's locks would stay held in the child for ever."""
        return os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1

    def stop(self) -> int | None:
        with self.channel, suppress(ProcessLookupError, ChildProcessError):
            os.close(self._lifeline)
            os.kill(self._pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return None


def megabytes_of(pid: int) -> int:
    """The size of a process as its limit counts it. Raises `OSError` where there is no /proc."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize() >> 20


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def unwrap(outcome: bytes | bytearray) -> Any:
    result, error = pickle.loads(outcome)
    if error is not None:
        raise error
    return result


def run_isolated(function: Callable[[*Args], R], *args: *Args, seconds: float = SECONDS) -> R:
    """Run one job in a process of its own, and wait for it. Raises what the job raised, `TooCostly` or `Busy`."""
    limits = Limits(seconds, MEGABYTES)
    for _ in range(ATTEMPTS):
        with suppress(ChildLost):
            result: R = unwrap(_run_once(limits, frame((function, args))))
            return result
    raise ChildLost


def _run_once(limits: Limits, message: bytes) -> bytes:
    child = _Fork(limits) if _Fork.is_safe() else Child(limits)
    try:
        with suppress(TimeoutError, EOFError, ConnectionError):
            child.channel.settimeout(limits.wall_seconds)
            child.channel.sendall(message)
            return _receive(child.channel)
    finally:
        status = child.stop()
    raise limits.error_for(status)


def serve(descriptor: int | str, seconds: float | str, megabytes: int | str) -> None:
    """The child's whole life. It ends when the parent closes the channel, or at the first job that it cannot finish."""
    _apply_limits(int(megabytes))
    collect_less_often()
    channel = socket.socket(fileno=int(descriptor))
    while True:
        job = _receive(channel)
        try:
            outcome = _attempt(job, float(seconds))
        except BaseException:
            # That includes a panic in native code.
            os._exit(_JOB_FAILED)
        signal.setitimer(signal.ITIMER_PROF, 0)
        channel.sendall(outcome)


def _apply_limits(megabytes: int) -> None:
    # Ctrl-C reaches the whole process group, and what to do about it is the parent's decision.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    # Nothing is ever written to stdin, so its one event is the parent's death. On Linux that SIGIO is fatal, even
    # while native code holds the interpreter's lock.
    with suppress(OSError):
        fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Refused where a lower limit already holds, and by macOS.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


def _attempt(job: bytes, seconds: float) -> bytes:
    try:
        function, args = pickle.loads(job)
        # SIGPROF ends the process, even inside native code.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        return frame((function(*args), None))
    except SchemaryError as error:
        return frame((None, error))
    except (MemoryError, RecursionError):
        raise
    except Exception:
        import traceback

        return frame((None, RuntimeError(f"A job failed in its worker process:\n{traceback.format_exc()}")))


def _receive(channel: socket.socket) -> bytes:
    with channel.makefile("rb") as stream:
        header = stream.read(LENGTH.size)
        if len(header) == LENGTH.size:
            (size,) = LENGTH.unpack(header)
            if len(message := stream.read(size)) == size:
                return message
    raise EOFError
