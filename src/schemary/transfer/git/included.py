"""The files that a manifest's globs make subjects of."""

import os
from collections.abc import Iterator
from pathlib import Path

from schemary.formats.errors import InvalidSchema
from schemary.formats.table import RECORD_FORMATS
from schemary.formats.text import jsontext
from schemary.offline.detection import is_idl, schema_format
from schemary.offline.files import BadFile, Tree
from schemary.offline.project import MANIFEST, Project
from schemary.offline.yaml_schemas import is_yaml
from schemary.transfer.git.idl import IdlFiles


def included_schemas(project: Project) -> Iterator[str]:
    """By their paths from its folder. A link to one of them is only another name for it."""
    for name in filter(project.includes, project.files):
        path = project.folder / name
        if path.is_symlink() and project.includes(os.path.relpath(os.path.realpath(path), project.folder.resolve())):
            continue
        if path.name == MANIFEST or not path.is_file():
            continue
        tree = Tree()
        format = schema_format(path, tree)
        if format in RECORD_FORMATS or (format is None and _is_damaged(path, tree)):
            yield name


def _is_damaged(path: Path, tree: Tree) -> bool:
    """Too damaged to tell whether it was a schema. It has to be reported, or its subject would drop out unseen."""
    if path.suffix.lower() != ".json" and not is_yaml(path):
        return False
    try:
        text = tree.text(path)
        if not is_yaml(path):
            jsontext.loads(text, digits=False)
    except (BadFile, InvalidSchema):
        return True
    return not text.strip()


def subjects_of(project: Project, name: str, idl: IdlFiles) -> list[str]:
    """Those of a file that no entry lists."""
    path = project.folder / name
    return idl.subjects(path) if is_idl(path) else [project.subject_of(name)]
