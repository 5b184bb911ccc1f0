"""Run one target under libFuzzer. It goes on past a Python exception, keeping one input for each place that raised."""

import argparse
import logging
import random
import sys
import traceback
from hashlib import sha1
from importlib import import_module
from pathlib import Path

import atheris

from fuzz.target import OUT, Target

TARGETS = {
    "avro": "schemas:avro",
    "avro-revisions": "revisions:avro",
    "idl": "idl:idl",
    "proto": "schemas:proto",
    "proto-revisions": "revisions:proto",
    "descriptor": "schemas:descriptor",
    "json-schema": "schemas:json_schema",
    "json-revisions": "revisions:json_schema",
    "records": "records:records",
    "cel": "rules:cel",
    "frames": "kafka:frames",
    "batches": "kafka:batches",
    "standby": "standby:standby",
}
CAPS = ("-timeout=20", "-rss_limit_mb=2048", "-report_slow_units=3", "-len_control=0")
QUICK_INPUTS_FIRST = "-entropic_scale_per_exec_time=1"


def load(name: str) -> Target:
    module, _, function = TARGETS[name].partition(":")
    target: Target = getattr(import_module(f"fuzz.{module}"), function)()
    return target


def fuzz(name: str, seconds: int, longest: int | None, folder: Path) -> None:
    with atheris.instrument_imports(include=["schemary"]):
        target = load(name)
        # Much of the product is imported on first use, and only what is imported here is instrumented.
        for seed in target.seeds:
            target.run(seed)
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(target.seeds):
        (corpus / f"seed-{index}").write_bytes(seed)
    shortest: dict[str, int] = {}

    def run(data: bytes) -> None:
        try:
            target.run(data)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            file = folder / f"fault-{sha1(where.encode()).hexdigest()[:8]}"
            if where not in shortest:
                print(f"FAULT {file}: {where}: {error!r:.200}", flush=True)
            if len(data) < shortest.setdefault(where, sys.maxsize):
                shortest[where] = file.write_bytes(data)

    def mutate(data: bytes, size: int, seed: int) -> bytes:
        chance = random.Random(seed)
        changed = target.mutate(data, chance) if target.mutate and chance.random() < 0.85 else None
        return bytes(changed if changed and len(changed) <= size else atheris.Mutate(data, size))

    options = [
        f"-max_len={longest or target.longest}",
        f"-max_total_time={seconds}",
        f"-artifact_prefix={folder}/",
        str(corpus),
    ]
    atheris.Setup([sys.argv[0], *CAPS, QUICK_INPUTS_FIRST, *options], run, custom_mutator=mutate)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--longest", type=int, metavar="BYTES", help="for an input; longer ones are slower")
    parser.add_argument("--out", type=Path, default=OUT, help="for the corpus and the finds")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one saved input instead")
    options = parser.parse_args()
    logging.disable()
    if options.replay:
        load(options.target).run(options.replay.read_bytes())
    else:
        fuzz(options.target, options.seconds, options.longest, options.out / options.target)


main()
