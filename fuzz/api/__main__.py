"""Fuzz every HTTP API of a throwaway server on loopback: first with schemathesis, then with a remix of its cases."""

import argparse
import http.client
import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from fuzz.api.calling_out import LEFT_OUT, ONLY_REMIXED, is_left_out
from fuzz.api.remix import Case, Remixer
from fuzz.api.stock import EXAMPLES, GRANTED, furnish
from fuzz.target import OUT, key_file
from schemary.testing import RegistryProcess
from tests.support.security import Secured, acl
from tests.support.server import Http
from tests.support.stub import Stub

ROUND = 3000
"""Requests to one server. After that, too much of its stock is deleted or locked."""

_UNUSABLE_KEK = '"error_code":50070'
_OPTIONS = """--checks not_a_server_error --phases coverage,fuzzing --no-shrink --continue-on-failure --warnings off
--suppress-health-check all --max-redirects 0 --request-timeout 60 --generation-database none --max-examples 10
--generation-with-security-parameters false"""


@contextmanager
def served(caller: str) -> Iterator[Http]:
    with (RegistryProcess if caller == "anonymous" else Secured)("--secret-key-file", str(key_file())) as server:
        api = server.admin if isinstance(server, Secured) else Http(server.url)
        furnish(api)
        if isinstance(server, Secured) and caller == "limited":
            api = server.user(caller, *(acl(caller, right, GRANTED, pattern="PREFIXED") for right in ("READ", "WRITE")))
        try:
            yield api
        finally:
            if "Traceback" in server.output() or not server.ready():
                print(f"FAULT in the server's log:\n{server.output()}", flush=True)


def generate(program: str, caller: str, seconds: int, cases: Path, only: str) -> int:
    """Run schemathesis, add its cases to the file, and return its exit status."""
    with served(caller) as api:
        command = [program, "run", f"{api.url}/openapi.json", *_OPTIONS.split(), f"--max-time={seconds}"]
        command += [f"--include-path-regex={only}", f"--exclude-name-regex={LEFT_OUT}|{ONLY_REMIXED}"]
        command += [f"--header={name}:{value}" for name, value in api.headers.items()]
        hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("hooks.py")), "FUZZ_CASES": str(cases)}
        return subprocess.run(command, env=os.environ | hooks, cwd=cases.parent).returncode


def remix(caller: str, seconds: int, cases: Path, only: str) -> int:
    """Returns the number of faults."""
    with served("anonymous") as api, urllib.request.urlopen(f"{api.url}/apis/registry/v3/admin/export") as export:
        archive = export.read()
    generated = [Case(*case) for case in (*EXAMPLES, *map(json.loads, cases.read_text().splitlines()))]
    generated = [case for case in generated if re.search(only, case.path) and not is_left_out(*case[:2])]
    statuses, faults, end = Counter[int](), set(), time.monotonic() + seconds
    with Stub(lambda _: (200, {}, {"Connection": "close"})) as receiver:
        remixer = Remixer(generated, Random(), receiver=receiver.url, archive=archive)
        while time.monotonic() < end:
            with served(caller) as api:
                for _ in range(ROUND):
                    case = remixer.next()
                    try:
                        answer = api.send(*remixer.request(case))
                    except (OSError, http.client.HTTPException) as error:
                        print(f"FAULT {error!r}: {case!r:.2000}", flush=True)
                        faults.add(case[:2])
                        break
                    statuses[answer.status] += 1
                    remixer.learn(case, answer)
                    if answer.status >= 500 and _UNUSABLE_KEK not in answer.text and case[:2] not in faults:
                        print(f"FAULT {answer.status} {answer.text:.200}: {case!r:.2000}", flush=True)
                        faults.add(case[:2])
                    if answer.status == 401 or time.monotonic() > end:
                        break
    unserved = [route for route, kinds in sorted(remixer.kept.items()) if min(kinds)[0] >= 400]
    print("Never got past a refusal:", *map(" ".join, unserved), sep="\n  ")
    print(f"{statuses.total()} requests: {dict(sorted(statuses.items()))}")
    return len(faults)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fuzz.api", description=__doc__)
    parser.add_argument("caller", choices=["anonymous", "admin", "limited"], help="anonymous turns sign-in off")
    parser.add_argument("--schemathesis", metavar="PROGRAM", help="without it, only remix the cases of earlier runs")
    parser.add_argument("--seconds", type=int, default=120, help="for each of the two parts")
    parser.add_argument("--only", default="^/", metavar="REGEX", help="keep to the paths that match")
    parser.add_argument("--out", type=Path, default=OUT, help="for the cases")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    cases = options.out.absolute() / "api-cases.jsonl"
    if not (options.schemathesis or cases.exists()):
        parser.error("the first run needs --schemathesis")
    program = options.schemathesis and os.path.abspath(options.schemathesis)
    status = program and generate(program, options.caller, options.seconds, cases, options.only)
    sys.exit(bool(remix(options.caller, options.seconds, cases, options.only) or status))


main()
