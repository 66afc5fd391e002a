"""The packages import each other in one direction."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WATCHED = ("dalitf_", "tensorflow", "nvidia", "keras")
FRAMEWORKS = {"tensorflow", "nvidia", "keras"}
ALLOWED = {
    "reports": set(),
    "matrix": {"dalitf_reports"},
    "harness": {"dalitf_reports", "dalitf_matrix", *FRAMEWORKS},
    "conformance": {"dalitf_harness", *FRAMEWORKS},
    "plugin": FRAMEWORKS,
}
# A script that is run by a cell's own Python, and never imported.
SCRIPTS = {"handover_child.py"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


@pytest.mark.parametrize("folder", ALLOWED)
def test_imports_go_one_way(folder):
    [package] = (ROOT / folder).glob("dalitf_*/")
    strays = [
        (path.name, name)
        for path in package.rglob("*.py")
        if path.name not in SCRIPTS
        for name in imported(path)
        if name.startswith(WATCHED) and name.split(".")[0] not in {package.name, *ALLOWED[folder]}
    ]
    assert strays == []
