"""The wheel, and the ways to name a subject, on the real plugin."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(ROOT.glob("*/dalitf_*/"))
CHECK = "types.extremes[int8]"
SMALL_RUN = ["run", "--only", CHECK, "--jobs", "1", "--out", "out"]


def run(folder, *arguments, **variables):
    command = [sys.executable, "-m", "dalitf_harness", *SMALL_RUN, *arguments]
    code = subprocess.run(command, cwd=folder, env=os.environ | variables, check=False).returncode
    return code, json.loads((folder / "out/results.json").read_text())


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site packages")
    return folder / "site packages"


def test_the_wheel_holds_every_file_of_the_five_packages(unpacked):
    files = [path for package in PACKAGES for path in package.rglob("*") if path.is_file()]
    names = [
        Path(*path.relative_to(ROOT).parts[1:]) for path in files if "__pycache__" not in path.parts
    ]
    assert len(PACKAGES) == 5
    assert [name for name in names if not (unpacked / name).exists()] == []


def test_the_wheel_asks_for_none_of_the_subjects_packages(unpacked):
    [wheel] = importlib.metadata.distributions(path=[str(unpacked)])
    assert wheel.requires
    assert [name for name in wheel.requires if re.match("tensorflow|tf|keras|nvidia", name)] == []


def test_the_wheel_runs_from_a_foreign_project(unpacked, tmp_path):
    (tmp_path / "conftest.py").write_text("raise SystemExit(9)")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    (unpacked / "conftest.py").write_text("raise SystemExit(9)")
    failing = ["--only", "shapes.zero_sized[no-boxes]"]  # Its stack tells which copy ran.
    code, report = run(tmp_path, *failing, PYTHONPATH=str(unpacked))
    assert (code, report["verdict"]) == (0, "partial")
    assert any(str(unpacked) in result.get("stack", "") for result in report["results"])


@pytest.fixture
def libraries(tmp_path):
    """A folder whose first choice cannot be loaded."""
    (tmp_path / "build").mkdir()
    (tmp_path / "build/libdali_tf_current.so").write_bytes(b"stale")
    return tmp_path / "build"


def test_plugin_dir_names_the_library_it_took_and_the_one_it_skipped(libraries, tmp_path, capfd):
    stock = next(Path(sys.prefix).glob("lib/*/site-packages/nvidia/dali_tf_plugin/libdali_tf*.so"))
    shutil.copy(stock, libraries / "libdali_tf_2_15.so")
    code, report = run(tmp_path, "--plugin-dir", "build", "--only", "loader")
    plugin = report["environment"]["plugin"]
    assert (code, plugin["library"]["path"]) == (0, str(libraries / "libdali_tf_2_15.so"))
    assert [Path(other["path"]).name for other in plugin["passed_over"]] == [
        "libdali_tf_current.so"
    ]
    assert capfd.readouterr().out.count("libdali_tf_current.so: ") == 1
    loader = {result["status"] for result in report["results"] if result["area"] == "loader"}
    assert loader == {"not_applicable"}


def test_plugin_dir_never_falls_back_on_the_installed_plugin(libraries, tmp_path):
    code, report = run(tmp_path, "--plugin-dir", libraries)
    assert (code, report["problem"]["kind"]) == (1, "load")
    assert [result["status"] for result in report["results"]] == ["failed"]
