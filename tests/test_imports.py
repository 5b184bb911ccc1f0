import subprocess
import sys
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("schemary", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "schemary.errors" in imports["schemary.web.app"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))


def test_loading_jsonata_leaves_the_recursion_limit_alone():
    script = "import sys; limit = sys.getrecursionlimit(); import schemary.contracts.jsonata; "
    subprocess.run([sys.executable, "-c", script + "assert sys.getrecursionlimit() == limit"], check=True)
