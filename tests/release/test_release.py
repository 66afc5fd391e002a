"""What 0.1.0 released keeps working."""

import hashlib
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from dalitf_harness.cli import main
from dalitf_harness.config.suite import earlier_manifest, manifest, suite_directory
from dalitf_matrix.table import read_table
from dalitf_reports.storage.results import decode_run, encode_run, load_run
from dalitf_reports.submission.archive import read_archive
from release.interface import flags

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASE = HERE / "0.1.0"
MANIFEST_DIGESTS = {"0.1.0": "7fbf6b953c21a1a1660e296910ea9b2be577abd332e210d0f6d2415ed2d266d6"}


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def lines(name):
    return set((RELEASE / name).read_text().splitlines())


def test_released_manifests_are_frozen():
    paths = (suite_directory() / "releases").iterdir()
    digests = {path.stem: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    assert digests == MANIFEST_DIGESTS
    assert manifest().suite not in digests


@pytest.mark.parametrize("field", ["requirements", "checks"])
def test_no_id_has_disappeared(field):
    old, new = (
        {item.id for item in getattr(m, field)} for m in (earlier_manifest("0.1.0"), manifest())
    )
    assert old - new == set()


def test_no_flag_has_disappeared():
    assert lines("flags.txt") - set(flags()) == set()


def test_no_cell_has_disappeared():
    """Another test requires a tox environment for each cell."""
    assert lines("cells.txt") - {cell.name for cell in read_table()} == set()


def test_every_python_name_imports_and_takes_the_same_arguments():
    ended = python(HERE / "broken_names.py", RELEASE / "names.txt")
    assert (ended.returncode, ended.stdout) == (0, ""), ended.stderr


def test_an_old_name_is_the_same_object_as_the_new_one():
    program = """
from dalitf_reports.model import *
from dalitf_reports.text import some
import dalitf_reports.store
from dalitf_reports import text
from dalitf_reports.model import results
from dalitf_reports.storage import results as storage
assert (Run, Way, some) == (results.Run, results.ExpectedFailure, text.join_truncated)
assert dalitf_reports.store is storage
"""
    assert python("-c", program).stderr == ""


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["dalitf_harness", "--version"], "dalitf "),
        (["dalitf_conformance.goldens", "--help"], "usage:"),
        (["dalitf_matrix.handover_child"], "'module' and 'folder'"),
    ],
)
def test_old_entry_points_start(command, said):
    ended = python("-m", *command)
    assert said in ended.stdout + ended.stderr


def test_a_whole_bundle_verifies_and_names_the_release_that_judged_it(capsys):
    assert main(["verify", str(RELEASE / "bundle.zip")]) == 0
    said = capsys.readouterr().out
    assert "conformant_with_waivers, tier cpu" in said
    assert "Judged by: the manifest of release 0.1.0" in said
    assert "Python files: not recorded" in said
    assert "  wrong data: " in said
    assert "Journal: none" not in said


def test_a_run_with_an_earlier_form_of_a_waiver_can_be_bundled(tmp_path):
    run = RELEASE / "narrower-waiver.json.gz"
    assert main(["bundle", str(run), "--out", str(tmp_path / "bundle.zip")]) == 0


@pytest.fixture
def whole_run():
    [data] = (v for k, v in read_archive(RELEASE / "bundle.zip").items() if "results" in k)
    return decode_run(data, "results.json")


def test_a_waiver_that_names_more_checks_than_the_release_is_refused(whole_run, tmp_path, capsys):
    first, *rest = whole_run.waivers
    wider = replace(first, checks=(*first.checks, "types.*"))
    (tmp_path / "run.json").write_bytes(encode_run(replace(whole_run, waivers=(wider, *rest))))
    assert main(["bundle", str(tmp_path / "run.json"), "--out", str(tmp_path / "b.zip")]) == 1
    assert f"does not ship: {first.id}" in capsys.readouterr().out


def test_shards_are_merged_by_the_manifest_of_their_release(whole_run, tmp_path):
    for number in (1, 2):
        results = whole_run.results[number - 1 :: 2]
        shard = replace(whole_run, shard=f"{number}/2", subset=True, results=results)
        (tmp_path / f"{number}.json").write_bytes(encode_run(replace(shard, verdict="partial")))
    assert main(["merge", str(tmp_path), "--out", str(tmp_path / "merged")]) == 0
    assert load_run(tmp_path / "merged").results == whole_run.results
