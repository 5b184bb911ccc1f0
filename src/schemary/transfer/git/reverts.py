"""Tells a revert from a folder that is merely behind the registry. Their files are the same, so only Git can."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from schemary.offline.committed import Commit, GitError, Repository
from schemary.offline.files import BadFile
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.folder import DesiredVersion
from schemary.transfer.git.history import History
from schemary.transfer.git.local import Texts
from schemary.transfer.git.manifest import MANIFEST, read_manifest
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.steps import Register


def undoes_unseen_work(remote: Remote, folder: Path, desired: DesiredVersion, history: History, step: Register) -> bool:
    """Whether a step takes back what the registry gained since the pull, and the folder never held."""
    pulled = history.live.get(desired.entry.version or 0) if desired.entry.pulled else None
    if pulled is None or pulled is history.latest or history.is_planned(history.latest_number):
        return False
    latest = Contract.of(history.latest)
    gained = set(Contract.of(pulled).lacks(latest)).intersection(step.removes)
    goes_back = desired.as_pulled and history.latest.schema != pulled.schema
    if not (gained or goes_back or (desired.as_pulled and step.restores)):
        return False
    with suppress(GitError), closing(Repository(folder)) as repository:
        head = repository.at("HEAD")
        if goes_back:
            commits = [*head.earlier(desired.path), Commit(repository, head.hash, "HEAD")]
            texts = Texts(remote, {history.latest_number: history.latest})
            held = (commit.text(desired.path).rstrip() + "\n" for commit in reversed(commits))
            return not any(map(texts.numbers, held))
        commits = [*head.earlier(folder / MANIFEST), Commit(repository, head.hash, "HEAD")]
        contracts = _contracts(folder, reversed(commits), desired.entry.file)
        return not any(each.describes(latest) for each in contracts)
    return True


def _contracts(folder: Path, commits: Iterator[Commit], file: str) -> Iterator[Contract]:
    for commit in commits:
        with suppress(BadFile):
            if manifest := read_manifest(folder, commit):
                lasts = (subject.entries()[-1] for subject in manifest.subjects.values())
                yield from (Contract.of(entry) for entry in lasts if entry.file == file)
