"""Write the `standby` target's seeds anew from a real server: a snapshot, and two feeds of changes."""

import gzip
import json
import urllib.request
from collections.abc import Callable
from pathlib import Path

from fuzz.target import key_file
from schemary.registry.standby.feed import digest_of, key_proof
from schemary.runtime.vault import Vault
from schemary.testing import RegistryProcess
from tests.support.keys import fill_keys_and_violations
from tests.support.server import Http, record
from tests.support.usage import report


def _begin(api: Http) -> None:
    api.register("a", record("R", "a"))
    api.register("b", record("S"), metadata={"properties": {"token": "s"}, "sensitive": ["token"]})
    api.ok("PUT", "/config/a", {"compatibility": "FULL"})


def _add(api: Http) -> None:
    api.ok("POST", "/api/v1/webhooks", {"name": "hook", "url": api.url, "subject_prefix": "never"})
    api.register("a", record("R", "a", optional="b"))
    api.ok("PUT", "/api/v1/subjects/a/consumers/c", {"schema": record("R", "a")})
    fill_keys_and_violations(api)
    report(api, "orders", [(1, 5)])


def _erase(api: Http) -> None:
    api.purge("b")
    api.ok("DELETE", "/config/a")


def main() -> None:
    steps: list[Callable[[Http], None]] = [_begin, _add, _erase]
    asked: dict[str, object] = {"key_proof": key_proof(Vault(key_file(), create=False))}
    with RegistryProcess("--secret-key-file", str(key_file())) as server:
        for number, step in enumerate(steps):
            step(Http(server.url))
            request = urllib.request.Request(
                f"{server.url}/api/v1/standby/feed", json.dumps(asked).encode(), {"Content-Type": "application/json"}
            )
            with urllib.request.urlopen(request) as reply:
                feed = gzip.decompress(reply.read())
            (Path(__file__).parent / "seeds" / "standby" / f"{number}.jsonl").write_bytes(feed)
            head, *parts = map(json.loads, feed.splitlines())
            offset, entry = [entry for part in parts for entry in part.get("entries", ())][-1]
            digest = digest_of(json.dumps(entry, separators=(",", ":")).encode())
            place = {name: head[name] for name in ("offset", "nonce", "epoch")}
            asked["cursor"] = place | {"audit_offset": offset, "audit_digest": digest}


main()
