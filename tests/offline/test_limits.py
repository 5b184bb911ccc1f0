"""The limits on schema files, from both sides."""

import json

import pytest

from tests.support.offline import proto, record, run, write


def chain_link(extension, number, *, last):
    """A schema that refers to the one with the next number."""
    following = f"N{number + 1}"
    if extension == "proto":
        return proto(f"message N{number} {{}}", *([] if last else [f"{following}.proto"]))
    if extension == "avsc":
        return record(f"N{number}", **({} if last else {"next": (["null", following], None)}))
    return {"type": "object", "properties": {} if last else {"next": {"$ref": f"{following}.json"}}}


@pytest.mark.parametrize("extension", ["avsc", "proto", "json"])
def test_references_go_100_deep(extension):
    files = [write(f"N{n}.{extension}", chain_link(extension, n, last=n == 101)) for n in range(102)]
    assert run("check", files[1], files[1]).exit_code == 0
    refused = run("check", files[0], files[0])
    assert refused.exit_code == 2
    assert "more than 100 deep" in refused.stderr


def test_a_schema_file_may_have_16_mb():
    text = json.dumps(record(id="long"))
    assert run("sample", write("full.avsc", text.ljust(16 << 20))).exit_code == 0
    refused = run("sample", write("over.avsc", text.ljust((16 << 20) + 1)))
    assert refused.exit_code == 2
    assert "limit of 16 MB" in refused.stderr
