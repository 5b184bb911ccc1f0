"""What the wide benchmark times. A case prepares its input from a scene, and returns the step to time."""

import time
from functools import partial

from benchmarks.wide.scene import subject_of
from benchmarks.wide.schemas import WRITERS
from tests.support.keys import KEKS, new_dek

SUBJECTS = "/c/local/subjects"


def get(path):
    return lambda scene: partial(scene.api.get, path)


def page(path):
    return lambda scene: partial(scene.page, path)


def command(*arguments):
    return lambda scene: partial(scene.cli, *arguments)


def tool(name, **arguments):
    return lambda scene: partial(scene.tool, name, **arguments)


def in_format(format):
    subject = subject_of(format)
    check, native = f"/compatibility/subjects/{subject}/versions", f"/api/v1/subjects/{subject}"

    def post(path, body):
        return lambda scene: partial(scene.api.ok, "POST", path, body(scene))

    def with_file(*arguments, breaking=False):
        return lambda scene: partial(
            scene.cli, *arguments, scene.file(format, scene.text(format, breaking=breaking)), code=int(breaking)
        )

    def offline(name):
        def case(scene):
            old, new = scene.text(format), scene.text(format, breaking=True)
            return partial(scene.cli, name, scene.file(format, old), scene.file(format, new), code=int(name == "check"))

        return case

    def form(name):
        return lambda scene: partial(
            scene.page, f"{SUBJECTS}/{subject}/{name}", format=format, schema=scene.text(format, breaking=True)
        )

    def reader(scene):
        return {"schemaType": format, "schema": scene.reader(format, next(scene.fresh))}

    def breaking(scene):
        return scene.request(format, breaking=True)

    return {
        "HTTP check, passing": post(check, lambda scene: scene.request(format)),
        "HTTP check, with proof": post(f"{check}?explain=true", breaking),
        "HTTP check, with rules": post(check, lambda s: s.request(format) | {"ruleSet": {"domainRules": s.rules()}}),
        "HTTP impact": post(f"{native}/impact", breaking),
        "HTTP reader check": post(f"{native}/reader-check", reader),
        "CLI check": offline("check"),
        "CLI diff": offline("diff"),
        "CLI lint": with_file("lint"),
        "CLI sample": with_file("sample"),
        "CLI check-compatibility": with_file("sr", "schema", "check-compatibility", subject, "--schema", breaking=True),
        "CLI impact": with_file("impact", subject, "--schema", breaking=True),
        "CLI consumer check": lambda scene: partial(
            scene.cli, "consumer", "check", "reader0", "--subject", subject, "--schema",
            scene.file(format, reader(scene)["schema"]),
        ),
        "console schema": page(f"{SUBJECTS}/{subject}"),
        "console structure": page(f"{SUBJECTS}/{subject}/structure"),
        "console consumers": page(f"{SUBJECTS}/{subject}/consumers"),
        "console history": page(f"{SUBJECTS}/{subject}/history"),
        "console update form": page(f"{SUBJECTS}/{subject}/update"),
        "console check": form("check"),
        "console impact": form("impact"),
        "MCP check": lambda s: partial(s.tool, "check", subject=subject, schema=breaking(s)["schema"], type=format),
        "MCP impact": lambda s: partial(s.tool, "impact", subject=subject, schema=breaking(s)["schema"], type=format),
    }  # fmt: skip


def check_idl(scene):
    return partial(scene.cli, "check", scene.idl_file(), scene.idl_file("note"))


def pull(scene):
    scene.pulled = f"pulled{next(scene.fresh)}"
    return partial(scene.cli, "pull", scene.pulled)


def apply(scene):
    return partial(scene.cli, "apply", scene.pulled, "-X", f"registry.hosts={scene.new_registry().url}")


def restore(scene):
    return partial(scene.cli, "restore", "registry.backup", "-X", f"registry.hosts={scene.new_registry().url}")


def migrate(scene):
    return partial(scene.cli, "migrate", "--from", scene.api.url, "--to", scene.new_registry().url)


def export(scene):
    target, name = scene.new_registry(), f"copy{next(scene.fresh)}"

    def until_copied():
        scene.api.ok("POST", "/exporters", {"name": name, "config": {"schema.registry.url": target.url}})
        while scene.api.get(f"/exporters/{name}/status")["state"] != "RUNNING":
            time.sleep(0.05)
        while len(target.get("/subjects?subjectPrefix=:*:")) < scene.size["subjects"] + len(WRITERS):
            time.sleep(0.05)

    return until_copied


CASES = {
    **{f"{format} {name}": case for format in WRITERS for name, case in in_format(format).items()},
    "Avro IDL, CLI check": check_idl,
    "Search, HTTP": get("/api/v1/search?q=own_7"),
    "Search by owner, HTTP": get("/api/v1/search?owner=team7"),
    "Search by tag, HTTP": get("/api/v1/search/fields?tag=PII"),
    "Search by field, HTTP": get("/api/v1/search/fields?field=own_7"),
    "Search by tag, CLI": command("search", "--tag", "PII", "--unencrypted"),
    "Search by tag, console": page("/c/local/fields?tag=PII"),
    "Search by tag, MCP": tool("search", tag="PII"),
    "Get, MCP": tool("get", subject="avro-value"),
    "Consumers, HTTP": get("/api/v1/consumers"),
    "Consumers, CLI": command("consumer", "list"),
    "A version's users, HTTP": get("/api/v1/subjects/avro-value/versions/latest/users"),
    "Usage of topics, HTTP": get("/api/v1/usage/topics"),
    "Usage of topics, CLI": command("usage", "list"),
    "Usage of a subject, HTTP": get("/api/v1/usage/subjects/avro-value"),
    "Usage of a subject, CLI": command("usage", "subject", "avro-value"),
    "Usage of a subject, console": page(f"{SUBJECTS}/avro-value/usage"),
    "Violations, HTTP": get("/api/v1/topics/avro/violations"),
    "Violations, CLI": command("topic", "violations", "avro"),
    "Violations, console": page("/admin/topics/avro"),
    "Get a DEK, HTTP": get(f"{KEKS}/payments/deks/other0-value/versions/-1"),
    "Create a DEK, HTTP": lambda scene: partial(new_dek, scene.api, "payments", f"new{next(scene.fresh)}"),
    "List DEKs, HTTP": get(f"{KEKS}/payments/deks"),
    "List DEKs, CLI": command("dek", "list", "payments"),
    "List DEKs, console": page("/admin/keys/payments"),
    "Audit log, CLI": command("audit", "--export", "csv"),
    "Audit log, console": page("/audit?subject=avro-value"),
    "pull": pull,
    "plan": lambda scene: partial(scene.cli, "plan", scene.pulled),
    "init": lambda scene: partial(scene.cli, "init", scene.pulled, "--dry-run", "--force"),
    "lint a folder": lambda scene: partial(scene.cli, "lint", scene.pulled),
    "apply to an empty registry": apply,
    "backup": command("backup", "registry.backup", "--force"),
    "restore": restore,
    "migrate": migrate,
    "An exporter's first copy": export,
}
