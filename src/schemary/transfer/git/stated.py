"""The settings, metadata and rules that a manifest states, and whether a pull may put the registry's in their place."""

from contextlib import closing, suppress
from pathlib import Path

import msgspec

from schemary.offline.committed import GitError, Repository
from schemary.offline.files import BadFile
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.manifest import MANIFEST, Manifest, Subject, digest, read_manifest

_CONTRACT = "metadata or ruleSet"


def require_none_lost(folder: Path, earlier: Manifest, manifest: Manifest) -> None:
    """A value in the manifest gives way to the registry's only if a pull wrote it, or Git has it."""
    if earlier.pulled == settings_digest(earlier):
        return
    stated, pulled = _settings(earlier), _settings(manifest)
    # A contract is not lost if it only became that of an earlier version.
    for name in earlier.subjects.keys() & manifest.subjects.keys():
        own = _last_contract(earlier.subjects[name])
        for entry in manifest.subjects[name].entries():
            if any(own) and own.describes(Contract.of(entry)):
                pulled[name, _CONTRACT] = own
    changed = [key for key in stated.keys() | pulled.keys() if stated.get(key) != pulled.get(key)]
    kept = manifest.subjects.keys()
    changed = sorted(key for key in changed if key[0] in kept or key[0] not in earlier.subjects)
    if not changed:
        return
    committed = _committed_manifest(folder)
    saved = _settings(committed) if committed else {}
    for scope, setting in changed:
        if stated.get((scope, setting)) != saved.get((scope, setting)):
            raise BadFile(
                str(folder / MANIFEST),
                f"has an uncommitted change to the {setting} of {scope or 'all subjects'} that the registry lacks; "
                "apply it, commit it, or pull with --force",
            )


def _settings(manifest: Manifest) -> dict[tuple[str, str], object]:
    """What a manifest says beyond which file is which, by scope and by setting."""
    found: dict[tuple[str, str], object] = {
        (scope, key): value for scope, config in manifest.settings() for key, value in config.items()
    }
    for name, subject in manifest.subjects.items():
        if any(contract := _last_contract(subject)):
            found[name, _CONTRACT] = contract
    return found


def _last_contract(subject: Subject) -> Contract:
    return Contract.of(subject.entries()[-1]) if subject.versions else Contract()


def settings_digest(manifest: Manifest) -> str:
    return digest(msgspec.json.encode(sorted(_settings(manifest).items()), order="sorted").decode())


def _committed_manifest(folder: Path) -> Manifest | None:
    """As Git's HEAD has it. None if the folder is in no repository, or the manifest was never committed."""
    with suppress(GitError, BadFile), closing(Repository(folder)) as repository:
        return read_manifest(folder, repository.at("HEAD"))
    return None
