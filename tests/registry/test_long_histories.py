"""The work that a request does on a long history, counted in schemas parsed."""

import json

import pytest

from schemary.formats import source
from schemary.formats.pulsar.from_pulsar import duplicate_form
from schemary.registry.apicurio.canonical import canonical_form
from schemary.registry.engine.version_summary import REVISION
from schemary.registry.errors import Incompatible
from schemary.registry.subjects import admission, analysis, deleting, proposals, registering, retired, transitive
from schemary.registry.subjects.proposals import Proposal
from schemary.runtime.cache import SizedCache
from schemary.runtime.workers import Busy
from schemary.server.jobs import summaries
from tests.support.registry import Registry

LENGTH = 40


def schema(format, number, **keywords):
    """Each is compatible with all the others."""
    field = {"name": f"f{number}", "type": "int", "default": 0}
    texts = {
        "AVRO": json.dumps({"type": "record", "name": "R", "fields": [field], "a": 1, "b": 2}),
        "JSON": json.dumps({"type": "object", "title": f"v{number}"}),
        "PROTOBUF": f'syntax = "proto3"; message R {{ bool f{number} = {number}; }}',
    }
    return Proposal(texts[format], format, **keywords)


@pytest.fixture(autouse=True)
def small_jobs(monkeypatch):
    monkeypatch.setattr(analysis, "JOB_CHARACTERS", 6000)
    monkeypatch.setattr(summaries, "_FEW_CHARACTERS", 1)


@pytest.fixture
def restart(monkeypatch):
    """Empties the caches, and returns the list of the texts that are parsed from then on."""
    parsed, parse = [], source.Source._parse
    monkeypatch.setattr(source.Source, "_parse", lambda own, **how: parsed.append(own.text) or parse(own, **how))

    def restart():
        for module in (source, analysis, proposals, retired, transitive):
            for name, value in list(vars(module).items()):
                if isinstance(value, SizedCache):
                    monkeypatch.setattr(module, name, SizedCache(10**8))
        parsed.clear()
        return parsed

    return restart


def fill(registry, format, *, summarized, level="BACKWARD"):
    registry.configure("s", compatibility_level="NONE")
    for number in range(1, LENGTH + 1):
        registry.run(registering.register, "s", schema(format, number))
    registry.configure("s", compatibility_level=level)
    if summarized:
        registry.wait(summaries.Summarizer(registry.node).catch_up())


def findings(registry, proposal, *, explain=False):
    outcome = registry.run(admission.check, "s", proposal, None, explain=explain)
    return [(finding.kind, finding.version) for finding in outcome.comparison.findings]


@pytest.mark.parametrize("level", ["NONE", "BACKWARD"])
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("format", ["AVRO", "JSON", "PROTOBUF"])
def test_after_a_restart_a_registration_parses_only_the_latest_version(registry, restart, format, normalize, level):
    fill(registry, format, summarized=True, level=level)
    parsed = restart()
    with Registry(registry.store) as restarted:
        assert restarted.run(registering.register, "s", schema(format, 99, normalize=normalize)).number == LENGTH + 1
        assert restarted.run(proposals.look_up, "s", schema(format, 7), deleted=False).number == 7
    assert len(parsed) <= 6


@pytest.mark.parametrize("summarized", [False, True])
def test_a_schema_that_means_the_same_as_an_old_version_is_found(registry, restart, summarized):
    fill(registry, "AVRO", summarized=summarized)
    restart()
    reordered = Proposal(schema("AVRO", 7).text.replace('"a": 1, "b": 2', '"b": 2, "a": 1'))
    with Registry(registry.store) as restarted:
        assert restarted.run(registering.register, "s", reordered).number == 7


@pytest.mark.parametrize("level", ["BACKWARD", "FULL_TRANSITIVE"])
@pytest.mark.parametrize("summarized", [False, True])
def test_a_reused_number_is_found_also_around_a_deleted_version(registry, restart, summarized, level):
    fill(registry, "PROTOBUF", summarized=summarized, level=level)
    registry.run(deleting.delete_version, "s", 8, permanent=False)
    restart()
    with Registry(registry.store) as restarted:
        for number, expected in ((7, [7]), (8, [8]), (9, [9])):
            other = Proposal(f'syntax = "proto3"; message R {{ bool other = {number}; }}', "PROTOBUF")
            assert [version for _, version in findings(restarted, other)] == expected


def test_versions_are_summarized_once(registry):
    fill(registry, "PROTOBUF", summarized=True)
    end = registry.store.end
    registry.wait(summaries.Summarizer(registry.node).catch_up())
    assert registry.store.end == end


def test_the_forms_that_summaries_hold_change_only_with_the_revision():
    forms = analysis.lookup_form, analysis.normal_form, duplicate_form, canonical_form
    sources = [source.Source(format, schema(format, 1).text) for format in ("AVRO", "JSON", "PROTOBUF")]
    digests = "".join(analysis.digest_of(each, form).hex()[:4] for each in sources for form in forms)
    assert (REVISION, digests) == (1, "2841184f2841184f0caf054a054a054a1be81be84f1b1be8")


@pytest.mark.parametrize("explain", [False, True])
def test_a_transitive_check_finds_the_one_old_version_that_breaks(registry, explain):
    fill(registry, "AVRO", summarized=False, level="BACKWARD_TRANSITIVE")
    breaking = Proposal(schema("AVRO", 3).text.replace('"int", "default": 0', '"string", "default": ""'))
    assert findings(registry, breaking, explain=explain) == [("TYPE_MISMATCH", 3)]
    assert findings(registry, schema("AVRO", 99), explain=explain) == []
    with pytest.raises(Incompatible):
        registry.run(registering.register, "s", breaking)


def test_a_transitive_check_keeps_its_progress(registry, restart, monkeypatch):
    fill(registry, "AVRO", summarized=True, level="FULL_TRANSITIVE")
    restart()
    jobs = []

    async def every_fifth_fails(function, *arguments):
        jobs.append(function)
        if len(jobs) % 5 == 0:
            raise Busy("Try again.")
        return function(*arguments)

    monkeypatch.setattr(registry.node.workers, "run", every_fifth_fails)
    for _ in range(3):
        with pytest.raises(Busy):
            registry.run(registering.register, "s", schema("AVRO", 99))
    assert registry.run(registering.register, "s", schema("AVRO", 99)).number == LENGTH + 1
