"""The serving processes of one `--workers` node. They share a private folder, where each listens on a Unix socket."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing import parent_process
from pathlib import Path

ANSWER_SECONDS = 3


class Siblings:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @property
    def has_failed(self) -> bool:
        return (self._folder / "failed").exists()

    def stop_all(self) -> None:
        """For a fault that a new process would meet again. One that merely dies is replaced."""
        with suppress(OSError):
            (self._folder / "failed").touch()
        if parent := parent_process():
            os.kill(parent.pid or os.getppid(), signal.SIGTERM)

    async def answer(self, report: Callable[[], bytes]) -> None:
        """Give each sibling that connects a fresh report, until cancelled."""

        def send(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer):
                writer.write(report())

        with closing(await asyncio.start_unix_server(send, self._own_socket)):
            await asyncio.Future()

    async def reports(self) -> list[bytes]:
        """Of the others. One that has died or does not answer is left out."""
        others = [path for path in self._folder.glob("*.sock") if path != self._own_socket]
        return [report for report in await asyncio.gather(*map(_report_of, others)) if report]

    @property
    def _own_socket(self) -> Path:
        return self._folder / f"{os.getpid()}.sock"


async def _report_of(path: Path) -> bytes:
    with suppress(OSError):
        async with asyncio.timeout(ANSWER_SECONDS):
            reader, writer = await asyncio.open_unix_connection(path)
            with closing(writer):
                return await reader.read()
    return b""
