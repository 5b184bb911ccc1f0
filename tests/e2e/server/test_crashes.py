import http.client
import itertools
import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemary.testing import RegistryProcess
from tests.support.server import Http, record
from tests.support.services import eventually, listening


def test_twenty_kills_lose_no_acknowledged_schema_and_give_no_id_twice():
    chance, numbers = random.Random(1), itertools.count()
    given, kept, purged = {}, set(), set()

    def write_until_killed(api):
        try:
            while True:
                subject = f"s{next(numbers)}"
                reply = api.register(subject, record(subject, "a"))
                assert given.setdefault(reply["id"], subject) == subject
                if reply["id"] % 3:
                    kept.add(reply["id"])
                else:
                    api.purge(subject)
                    purged.add(reply["id"])
        except (OSError, http.client.HTTPException):
            return

    with RegistryProcess() as server, ThreadPoolExecutor(6) as pool:
        api = Http(server.url)
        for _ in range(20):
            enough = len(given) + 20
            writers = [pool.submit(write_until_killed, api) for _ in range(6)]
            eventually(lambda enough=enough: len(given) > enough, "registrations")
            time.sleep(chance.uniform(0, 0.05))
            server.kill()
            for writer in writers:
                writer.result()
            eventually(lambda: not listening(server.port), "the port to be free")
            server.start()
        assert purged
        assert all(api.get(f"/schemas/ids/{id}")["subject"] == given[id] for id in kept)
        assert all(api.send("GET", f"/schemas/ids/{id}").status == 404 for id in purged)
        assert api.register("last", '"int"')["id"] > max(given)


def test_killing_only_the_main_process_frees_the_port():
    with RegistryProcess() as server:
        server.process.kill()
        eventually(lambda: not listening(server.port), "the port to be free")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits a running process, which only Linux can")
def test_a_store_that_cannot_grow_gives_a_clear_error_and_loses_nothing():
    def limit_files(size):
        with open(f"/proc/{server.process.pid}/task/{server.process.pid}/children") as children:
            for child in children.read().split():
                resource.prlimit(int(child), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with RegistryProcess() as server:
        api = Http(server.url)
        limit_files(1_000_000)
        stored = {}
        for number in range(100):
            body = {"schema": record(f"R{number}", *(f"field_{n}" for n in range(1000)))}
            if (answer := api.send("POST", f"/subjects/s{number}/versions", body)).status != 200:
                break
            stored[f"s{number}"] = answer.json["id"]
        assert (answer.status, answer.code) == (500, 50001)
        assert "disk" in answer.json["message"]
        assert api.get("/subjects") == sorted(stored)
        limit_files(resource.RLIM_INFINITY)
        stored["after"] = api.register("after", '"int"')["id"]
        server.kill()
        server.start()
        assert {row["subject"]: row["id"] for row in api.get("/schemas")} == stored
