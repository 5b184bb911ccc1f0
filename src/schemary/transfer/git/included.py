"""The files that a manifest's globs make subjects of."""

import os
from collections.abc import Iterator

from schemary.formats.table import RECORD_FORMATS
from schemary.offline.detection import is_idl, schema_format
from schemary.offline.files import Tree
from schemary.offline.project import MANIFEST, Project
from schemary.transfer.git.idl import IdlFiles


def included_schemas(project: Project) -> Iterator[str]:
    """By their paths from its folder. A link to one of them is only another name for it."""
    for name in filter(project.includes, project.files):
        path = project.folder / name
        if path.is_symlink() and project.includes(os.path.relpath(os.path.realpath(path), project.folder.resolve())):
            continue
        if path.name == MANIFEST or not path.is_file():
            continue
        # What a failed export leaves has to be reported, or its subject would drop out unseen.
        is_emptied = path.suffix.lower() == ".json" and not path.stat().st_size
        if is_emptied or schema_format(path, Tree()) in RECORD_FORMATS:
            yield name


def subjects_of(project: Project, name: str, idl: IdlFiles) -> list[str]:
    """Those of a file that no entry lists."""
    path = project.folder / name
    return idl.subjects(path) if is_idl(path) else [project.subject_of(name)]
