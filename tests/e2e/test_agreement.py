"""Offline `check`, the compatibility route, `plan` and registration give one verdict."""

import json
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import schemary
from schemary.testing import RegistryProcess
from tests.support.offline import proto, record, run, write
from tests.support.server import Http

LEVELS = ["NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE"]
SCOPES = ("subject", "context", "global")
GLOBAL = ":.__GLOBAL:"
OWN = "severities"
KINDS = ["READER_FIELD_MISSING_DEFAULT_VALUE", "TYPE_MISMATCH", "MISSING_UNION_BRANCH", "FIELD_RENAMED_WITHOUT_ALIAS"]
KINDS += ["FIELD_SCALAR_KIND_CHANGED", "FIELD_TYPE_NARROWED", "TYPE_CHANGED", "TYPE_NARROWED"]
KINDS += ["REQUIRED_ATTRIBUTE_ADDED", "OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL"]
EXTENSIONS = {"AVRO": ".avsc", "PROTOBUF": ".proto", "JSON": ".json"}
IMPORT_NAMES = {"AVRO": "Money", "PROTOBUF": "money.proto", "JSON": "money.json"}
TYPES = {
    "AVRO": {"int": "int", "wide": "long", "text": "string"},
    "PROTOBUF": {"int": "int32", "wide": "int64", "text": "string"},
    "JSON": {"int": "integer", "wide": "number", "text": "string"},
}


class Version(NamedTuple):
    fields: dict
    """Each name, with its type and whether it is optional."""
    money: int | None = None
    """The version of the shared schema that it refers to. The two are incompatible."""
    major: str | None = "1"
    deleted: bool = False


def text_of(format, name, fields, money=None):
    typed = {field: (TYPES[format][type], optional) for field, (type, optional) in sorted(fields.items())}
    if format == "AVRO":
        members = {field: (["null", type], None) if optional else type for field, (type, optional) in typed.items()}
        return json.dumps(record(name, **members, **({"total": "Money"} if money else {})))
    if format == "PROTOBUF":
        lines = [f"{'optional ' * optional}{type} {f} = {ord(f)};" for f, (type, optional) in typed.items()]
        lines += ["Money total = 1;"] if money else []
        return proto(f"message {name} {{ {' '.join(lines)} }}", *(["money.proto"] if money else []))
    properties = {field: {"type": type} for field, (type, _) in typed.items()}
    properties |= {"total": {"$ref": "money.json"}} if money else {}
    required = [field for field, (_, optional) in typed.items() if not optional]
    return json.dumps({"type": "object", "properties": properties, "required": required})


def money_text(format, number):
    return text_of(format, "Money", {"u": ("int" if number == 1 else "text", False)})


def request_of(format, version, money_subject):
    body = {"schema": text_of(format, "Order", version.fields, version.money), "schemaType": format}
    if version.money:
        body["references"] = [{"name": IMPORT_NAMES[format], "subject": money_subject, "version": version.money}]
    if version.major:
        body["metadata"] = {"properties": {"major": version.major}}
    return body


def write_files(folder, format, version):
    if version.money:
        write(folder / f"money{EXTENSIONS[format]}", money_text(format, version.money))
    return write(folder / f"order{EXTENSIONS[format]}", text_of(format, "Order", version.fields, version.money))


def offline_verdict(folder, format, history, candidate, configs):
    """`check` is told the level and the versions, so they are worked out here, by the manual's rules."""
    config = configs["global"] | configs["context"] | configs["subject"]
    live = [version for version in history if not version.deleted]
    if live and "compatibilityGroup" in config:
        live = [version for version in live if version.major == (candidate.major or live[-1].major)]
    files = [write_files(folder / f"v{number}", format, each) for number, each in enumerate([*live, candidate])]
    lenient = config.get("compatibilityPolicy") == "LENIENT"
    severities = {kind: each for scope in reversed(SCOPES) for kind, each in configs[scope].get(OWN, {}).items()}
    level = config.get("compatibility", "BACKWARD")
    return bool(schemary.check(*files, level=level, type=format, lenient=lenient, severities=severities))


def plan_verdict(url, folder, format, candidate, names, changes):
    """The manifest gives no reference to a latest version, so `plan` has to find it."""
    entry = {"file": write_files(folder, format, candidate).name, "type": format}
    if candidate.major:
        entry["metadata"] = {"properties": {"major": candidate.major}}
    subjects = {names["subject"]: {"config": changes["subject"], "versions": [entry]}}
    if candidate.money == 1:
        # As the last file of its subject, the earlier version would be a revert.
        entry["references"] = request_of(format, candidate, names["money"])["references"]
    elif candidate.money:
        subjects[names["money"]] = {"versions": [{"file": f"money{EXTENSIONS[format]}", "type": format}]}
    manifest = {"subjects": subjects, "contexts": {".__GLOBAL": changes["global"]}}
    if names["context"]:
        manifest["contexts"][names["context"].strip(":")] = changes["context"]
    else:
        manifest["config"] = changes["context"]
    write(folder / "schemary.yaml", manifest)
    result = run("plan", folder, "--format", "json", "--ignore-profile", "-X", f"registry.hosts={url}")
    assert result.stdout, result.stderr
    planned = json.loads(result.stdout)
    assert [step["subject"] for step in planned["steps"] if step["action"] == "register"] == [names["subject"]]
    return planned["is_compatible"]


def config_path(scope):
    return f"/config/{scope}".rstrip("/")


def severities_path(scope):
    return f"/api/v1/severities/{scope or ':.:'}"


def fill(api, format, history, names):
    for scope in (GLOBAL, ""):
        api.ok("DELETE", config_path(scope))
        api.ok("DELETE", severities_path(scope))
    for subject in (names["subject"], names["money"]):
        api.ok("PUT", config_path(subject), {"compatibility": "NONE"})
    for number in (1, 2):
        api.register(names["money"], money_text(format, number), schemaType=format)
    for version in history:
        api.ok("POST", f"/subjects/{names['subject']}/versions", request_of(format, version, names["money"]))
    api.ok("DELETE", config_path(names["subject"]))
    for number, version in enumerate(history, 1):
        if version.deleted:
            api.ok("DELETE", f"/subjects/{names['subject']}/versions/{number}")


def configure(api, names, configs):
    for scope, config in configs.items():
        if settings := {key: value for key, value in config.items() if key != OWN}:
            api.ok("PUT", config_path(names[scope]), settings)
        if OWN in config:
            api.ok("PUT", severities_path(names[scope]), config[OWN])


field = st.tuples(st.sampled_from(["int", "int", "wide", "text"]), st.booleans())
version = st.builds(
    Version,
    fields=st.dictionaries(st.sampled_from("abc"), field, min_size=1),
    money=st.sampled_from([None, None, 1, 1, 2]),
    major=st.sampled_from(["1", "1", "2"]),
    deleted=st.sampled_from([False, False, False, True]),
)
# A schema that the subject already has is not checked again, so no two are alike.
versions = st.lists(version, min_size=2, max_size=5, unique_by=lambda each: str(sorted(each.fields.items())))
config = st.fixed_dictionaries(
    {},
    optional={
        "compatibility": st.sampled_from(LEVELS),
        "compatibilityPolicy": st.sampled_from(["STRICT", "LENIENT"]),
        "compatibilityGroup": st.just("major"),
        "normalize": st.booleans(),
        OWN: st.dictionaries(st.sampled_from(KINDS), st.sampled_from(["error", "warning", "off"]), min_size=3),
    },
)
configs = st.fixed_dictionaries(dict.fromkeys(SCOPES, st.just({}) | config))


def at(**given):
    return {scope: given.get(scope, {}) for scope in SCOPES}


def breaking(**configs):
    versions = [Version({"a": ("int", False)}), Version({"a": ("text", False)})]
    return example(versions=versions, named_context=True, has_metadata=True, **configs)


NONE, BACKWARD, OTHER = {"compatibility": "NONE"}, {"compatibility": "BACKWARD"}, {"normalize": True}
ALL_OFF, ALL_ERRORS = ({OWN: dict.fromkeys(KINDS, severity)} for severity in ("off", "error"))


@pytest.fixture(scope="module")
def registry():
    with RegistryProcess() as server:
        yield Http(server.url)


@pytest.mark.parametrize("format", EXTENSIONS)
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(versions=versions, stored=configs, changes=configs, named_context=st.booleans(), has_metadata=st.booleans())
@breaking(stored=at(context=NONE), changes=at(subject=OTHER))
@breaking(stored=at(subject=OTHER), changes=at(context=NONE))
@breaking(stored=at(subject=OTHER), changes=at(subject=BACKWARD, context=NONE))
@breaking(stored=at(context=ALL_OFF), changes=at(subject={OWN: {"PRECISION_LOST": "error"}}))
@breaking(stored=at(subject=ALL_ERRORS), changes=at(context=ALL_OFF))
@breaking(stored=at(subject=ALL_ERRORS), changes=at(subject=ALL_OFF))
def test_every_way_to_check_a_schema_gives_one_verdict(
    registry, format, versions, stored, changes, named_context, has_metadata
):
    """`stored` is the registry's settings when the plan is made, and `changes` are the manifest's."""
    *history, candidate = versions
    candidate = candidate if has_metadata else candidate._replace(major=None)
    # A request with no metadata inherits the latest version's. A manifest has to spell that out.
    inherited = next((each.major for each in reversed(history) if not each.deleted), None)
    listed = candidate._replace(major=candidate.major or inherited)
    unique = uuid.uuid4().hex[:12]
    context = f":.c{unique}:" if named_context else ""
    names = {"subject": f"{context}o{unique}", "money": f"{context}m{unique}", "context": context, "global": GLOBAL}
    fill(registry, format, history, names)
    configure(registry, names, stored)

    with TemporaryDirectory() as folder:
        final = {scope: stored[scope] | changes[scope] for scope in SCOPES}
        for scope in SCOPES:
            final[scope][OWN] = stored[scope].get(OWN, {}) | changes[scope].get(OWN, {})
        verdicts = {
            "check": offline_verdict(Path(folder), format, history, candidate, final),
            "plan": plan_verdict(registry.url, Path(folder, "repo"), format, listed, names, changes),
        }
    configure(registry, names, changes)
    body, route = request_of(format, candidate, names["money"]), f"/subjects/{names['subject']}/versions"
    verdicts["route"] = registry.ok("POST", f"/compatibility{route}", body)["is_compatible"]
    answer = registry.send("POST", route, body)
    assert answer.status in (200, 409), answer.text
    assert verdicts == dict.fromkeys(verdicts, answer.status == 200)
