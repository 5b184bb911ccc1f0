"""What the load benchmark sends. Each workload registers what it needs, and returns its requests."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple

from benchmarks.inputs import WRITERS, body, change_event, link
from benchmarks.wrk import FRESH


class Workload(NamedTuple):
    requests: Callable
    connections: int = 32
    own: bool = False
    """Only Schemary has these routes."""
    beside: str | None = None
    """Another workload that runs at the same time."""


class Seeds:
    """Subjects on the registry under test, made when first needed."""

    def __init__(self, api, prefix):
        self.api, self.prefix = api, prefix
        self.subjects = cache(self._subjects)

    def register(self, subject, request):
        return self.api.ok("POST", f"/subjects/{subject}/versions", request)["id"]

    def register_all(self, requests):
        with ThreadPoolExecutor(8) as pool:
            return dict(zip(requests, pool.map(self.register, requests, requests.values()), strict=True))

    def _subjects(self, format, fields=12):
        names = [f"{self.prefix}{format}{fields}n{n}" for n in range(1000 if fields == 12 else 20)]
        return self.register_all({name: body(format, name, fields) for name in names})


def reads(path, fields, seeds):
    return [("GET", path.format(subject=name, id=id), None) for name, id in seeds.subjects("AVRO", fields).items()]


def resent(path, fields, seeds):
    return [("POST", path.format(name), body("AVRO", name, fields)) for name in seeds.subjects("AVRO", fields)]


def checks(format, fields, seeds, query=""):
    path = "/compatibility/subjects/{}/versions/latest" + query
    return [
        ("POST", path.format(name), body(format, name, fields, f"f{FRESH}")) for name in seeds.subjects(format, fields)
    ]


def refusals(seeds):
    return [
        (method, path, body("AVRO", f"Renamed{FRESH}"))
        for method, path, _ in checks("AVRO", 12, seeds, "?explain=true")
    ]


def registrations(format, fields, seeds):
    return [("POST", f"/subjects/{seeds.prefix}-{FRESH}/versions", body(format, f"N{FRESH}", fields))]


def huge(seeds):
    name = f"{seeds.prefix}huge"
    seeds.register(name, change_event(name, 14_000))
    return [("POST", f"/compatibility/subjects/{name}/versions/latest", change_event(name, 14_000, f"f{FRESH}"))]


def long_history(seeds):
    name = f"{seeds.prefix}history"
    seeds.api.ok("PUT", f"/config/{name}", {"compatibility": "NONE"})
    for number in range(1000):
        seeds.register(name, body("AVRO", name, 12, f"only_in_{number}"))
    seeds.api.ok("PUT", f"/config/{name}", {"compatibility": "FULL_TRANSITIVE"})
    return [("POST", f"/compatibility/subjects/{name}/versions", body("AVRO", name, 12, f"f{FRESH}"))]


def deep_references(seeds):
    name = f"{seeds.prefix}deep"
    for depth in range(31):
        seeds.register(f"{name}-{depth}", link(name, depth))
    return [("POST", f"/compatibility/subjects/{name}-30/versions/latest", link(name, 30, f"f{FRESH}"))]


def widely_shared(seeds):
    request = body("AVRO", f"{seeds.prefix}Shared", 850)
    ids = seeds.register_all({f"{seeds.prefix}shared{n}": request for n in range(8000)})
    return [("GET", f"/subjects/{name}/versions/latest", None) for name in ids]


def listing(path, seeds):
    seeds.subjects("AVRO")
    return [("GET", path, None)]


READS = {
    "by-id": "/schemas/ids/{id}",
    "latest": "/subjects/{subject}/versions/latest",
    "apicurio-by-id": "/apis/registry/v3/ids/contentIds/{id}",
    "apicurio-latest": "/apis/registry/v3/groups/default/artifacts/{subject}/versions/branch=latest",
    "pulsar-latest": "/admin/v2/schemas/public/default/{subject}/schema",
}
LARGE = 550
"""Fields, for about 50 KB of Avro."""

WORKLOADS = {
    **{
        name: Workload(partial(reads, path, 12), 64, own=path.startswith(("/apis", "/admin")))
        for name, path in READS.items()
    },
    "lookup": Workload(partial(resent, "/subjects/{}", 12), 64),
    "register-known": Workload(partial(resent, "/subjects/{}/versions", 12), 64),
    "list-subjects": Workload(partial(listing, "/subjects"), 4),
    **{f"check-{format.lower()}": Workload(partial(checks, format, 12), 16) for format in WRITERS},
    "explain": Workload(refusals, 4, own=True),
    "large-by-id": Workload(partial(reads, READS["by-id"], LARGE)),
    "large-lookup": Workload(partial(resent, "/subjects/{}", LARGE), 16),
    **{f"large-check-{format.lower()}": Workload(partial(checks, format, LARGE), 4) for format in WRITERS},
    "2MB-check": Workload(huge, 1),
    "1000-versions-check": Workload(long_history, 2),
    "30-references-check": Workload(deep_references, 4),
    "8000-sharing-latest": Workload(widely_shared),
    **{f"register-{format.lower()}": Workload(partial(registrations, format, 12), 16) for format in WRITERS},
    "large-register": Workload(partial(registrations, "AVRO", LARGE), 4),
    "latest-during-writes": Workload(partial(reads, READS["latest"], 12), 64, beside="register-avro"),
}
