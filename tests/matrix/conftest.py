import os
import sys
from pathlib import Path

import pytest

from dalitf_harness.cli import main
from dalitf_reports.storage.results import load_run
from matrix import toy_index

collect_ignore = ["toys"]


class Matrix:
    """`dalitf matrix` on toy packages, in the current folder."""

    def __init__(self, packages, capture):
        self.packages, self._capture = packages, capture
        self.python = "{}.{}".format(*sys.version_info)

    def __call__(self, *words):
        code = main(self.command(*words))
        self.output = "".join(self._capture.readouterr())
        return code

    def command(self, action, *words):
        table = Path("table.toml")
        table.write_text(
            f'version = 1\n[[cells]]\npython = "{self.python}"\ndali = "2.4.0"\n'
            'plugin = ["nvidia", "reference"]\ntensorflow = ["2.12.1", "2.15.1", "2.16.2"]'
        )
        suite = next(self.packages.glob("dali_tf_conformance-*"))
        return ["matrix", action, f"--table={table}", f"--suite={suite}", *map(str, words)]

    def events(self, kind):
        lines = Path("events").read_text().splitlines()
        return [line.removeprefix(f"{kind} ") for line in lines if line.startswith(kind)]

    def run_of(self, cell):
        return load_run(Path("dalitf-results", cell))

    def site(self, environment):
        return Path(f".dalitf-cells/{environment}/lib/python{self.python}/site-packages")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    toy_index.fill(folder)
    return folder


@pytest.fixture
def offline(monkeypatch, tmp_path, packages):
    """pip is set to see the toy packages and no index."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "DALITF_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name, value in {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": packages,
        "PIP_RETRIES": 0,
        "UV_NO_CONFIG": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_CACHE_DIR": packages.with_name("uv-cache"),
        "TOY_EVENTS": tmp_path / "events",
    }.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def matrix(offline, packages, capfd):
    return Matrix(packages, capfd)


@pytest.fixture
def listed(capsys):
    """The exit code and the output of `dalitf matrix list`."""
    return lambda *words: (main(["matrix", "list", *map(str, words)]), "".join(capsys.readouterr()))
