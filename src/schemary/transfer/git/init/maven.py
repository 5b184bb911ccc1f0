"""The subjects that a pom.xml gives to Confluent's Maven plugin."""

import os
import re
from pathlib import Path

from lxml import etree

from schemary.offline.files import Tree

_PLUGIN = "kafka-schema-registry-maven-plugin"


def subjects_in(pom: Path) -> dict[str, Path]:
    """Each with its file. A file that Maven could not read either has none."""
    data = Tree().read(pom)
    if _PLUGIN.encode() not in data:
        return {}
    try:
        project = etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True))
    except etree.XMLSyntaxError:
        return {}
    plugins = (each for each in project.iter("{*}plugin") if each.findtext("{*}artifactId") == _PLUGIN)
    found = {}
    for subject in (each for plugin in plugins for each in plugin.iterfind(".//{*}subjects/*")):
        file = re.sub(r"^\$\{(?:project\.)?basedir\}/", "", (subject.text or "").strip())
        # An element's name cannot hold a slash, which the plugin lets `_x2F` stand for.
        found[etree.QName(subject).localname.replace("_x2F", "/")] = Path(os.path.normpath(pom.parent / file))
    return found
