"""Reads by ID at a fixed rate, from a process of their own.

Each is timed from when it was due, so a pause counts against every read that it held up, sent or not.
"""

import gc
import multiprocessing
import random
import select
import socket
import time
from collections import deque
from contextlib import contextmanager

RATE = 1000
CONNECTIONS = 64


@contextmanager
def steady_reads(port, highest_id):
    """Gives a list which holds, once the block has ended, the sorted latencies in seconds."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_read, args=(port, highest_id, theirs), daemon=True)
    process.start()
    theirs.close()
    ours.recv()
    latencies = []
    yield latencies
    ours.send("stop")
    latencies += sorted(ours.recv())
    process.join()


def _read(port, highest_id, parent):
    gc.disable()
    idle = deque(socket.create_connection(("127.0.0.1", port)) for _ in range(CONNECTIONS))
    for connection in idle:
        connection.sendall(_request(1))
        _receive(connection)
    parent.send("ready")
    waiting, latencies, due, end = {}, [], time.perf_counter(), float("inf")
    while waiting or due < end:
        while idle and due <= min(time.perf_counter(), end):
            connection = idle.pop()
            connection.sendall(_request(random.randint(1, highest_id)))
            waiting[connection] = due
            due += 1 / RATE
        timeout = max(due - time.perf_counter(), 0) if idle and due < end else 1
        for ready in select.select([parent, *waiting], [], [], timeout)[0]:
            if ready is parent:
                parent.recv()
                end = time.perf_counter()
            else:
                _receive(ready)
                latencies.append(time.perf_counter() - waiting.pop(ready))
                idle.append(ready)
    parent.send(latencies)


def _request(id):
    return b"GET /schemas/ids/%d HTTP/1.1\r\nHost: localhost\r\n\r\n" % id


def _receive(connection):
    head, _, body = connection.recv(65536).partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"A read by ID failed: {head + body!r}")
    if missing := int(head.lower().partition(b"content-length:")[2].split()[0]) - len(body):
        connection.recv(missing, socket.MSG_WAITALL)
