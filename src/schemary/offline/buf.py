"""What buf's files say: where a workspace's modules are, and where its cache has their dependencies."""

import os
import re
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from schemary.offline.files import BadFile, Tree, errors_in

CONFIG, WORKSPACE, LOCK = "buf.yaml", "buf.work.yaml", "buf.lock"

_PINNED = re.compile(r"(?:\w[\w.:-]*/){3}\w+")

S = TypeVar("S", bound=Struct)


class Module(NamedTuple):
    root: Path
    includes: list[Path]
    """If there are any, only these folders are the module's."""
    excludes: list[Path]


class _Module(Struct):
    path: str = "."
    includes: list[str] | None = None
    excludes: list[str] | None = None


class _Build(Struct):
    roots: list[str] | None = None
    excludes: list[str] | None = None


class _Config(Struct):
    modules: list[_Module] | None = None
    """Version 2."""
    build: _Build | None = None
    """Version 1."""
    directories: list[str] | None = None
    """In a workspace file."""


class _Pin(Struct):
    commit: str | int = ""
    name: str = ""
    """Version 2. Version 1 has its three parts."""
    remote: str = ""
    owner: str = ""
    repository: str = ""


class _Lock(Struct):
    deps: list[_Pin] | None = None


def modules(tree: Tree, folder: Path) -> list[Module]:
    """Those that the files in this very folder declare."""
    if workspace := _read(tree, folder / WORKSPACE, _Config):
        members = _under(folder, workspace.directories)
        return [module for member in members for module in _configured(tree, member) or [Module(member, [], [])]]
    return _configured(tree, folder)


def cached_dependencies(tree: Tree, folder: Path) -> list[Path]:
    """The roots, in buf's cache, of the commits that the folder's lock file pins."""
    lock, roots = _read(tree, folder / LOCK, _Lock), []
    for pin in (lock and lock.deps) or ():
        name = f"{pin.name or '/'.join((pin.remote, pin.owner, pin.repository))}/{pin.commit}"
        if _PINNED.fullmatch(name):
            # Buf writes module.yaml last, so a download that was cut off has none.
            roots += [whole.with_name("files") for whole in sorted(cache().glob(f"v3/modules/*/{name}/module.yaml"))]
            roots += cache().glob(f"v1/module/data/{name}")
    return roots


def cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.path.abspath(os.environ.get("BUF_CACHE_DIR") or Path(home, "buf")))


def _configured(tree: Tree, folder: Path) -> list[Module]:
    config = _read(tree, folder / CONFIG, _Config)
    if config is None:
        return []
    if config.modules:
        return [
            Module(_under(folder, [each.path])[0], _under(folder, each.includes), _under(folder, each.excludes))
            for each in config.modules
        ]
    build = config.build or _Build()
    return [Module(root, [], _under(folder, build.excludes)) for root in _under(folder, build.roots or ["."])]


def _under(folder: Path, names: list[str] | None) -> list[Path]:
    return [Path(os.path.normpath(folder / name)) for name in names or ()]


def _read(tree: Tree, path: Path, shape: type[S]) -> S | None:
    if not tree.has(path):
        return None
    from schemary.formats.text import yamltext

    try:
        with errors_in(tree.label(path)):
            text = tree.text(path)
            is_blank = not re.search(r"^\s*[^\s#]", text, re.MULTILINE)
            return msgspec.convert({} if is_blank else yamltext.loads(text) or {}, shape)
    except msgspec.ValidationError as error:
        raise BadFile(tree.label(path), str(error)) from None
