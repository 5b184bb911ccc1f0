"""Avro IDL in the commands that send one schema. The registry gets a type's JSON, and the user sees the IDL's lines."""

from pathlib import Path

import click

from schemary.api.confluent import Verdict
from schemary.cli.connection import given
from schemary.formats.findings import flattened
from schemary.offline.idl import IdlSource
from schemary.offline.loader import Loader

_SENT = "schemary.idl"


def type_to_send(file: str, subject: str, text: str | None = None) -> IdlSource:
    loader = Loader(type="avdl")
    whole = loader.load(Path(file)) if text is None else loader.load_text(text, Path(file))
    assert isinstance(whole, IdlSource)
    source = whole.file.chosen(given("name"), subject=subject, how="--name")
    source.parse()
    click.get_current_context().meta[_SENT] = source
    return source


def restate(verdict: Verdict) -> None:
    """For a verdict on `type_to_send`, which is kept because stdin can be read only once."""
    for finding in flattened([*(verdict.findings or ()), *(verdict.warnings or ())]):
        click.get_current_context().meta[_SENT].restate(finding)
