import pytest

from dalitf_reports.model.results import Library, Options, Problem, PythonFile
from dalitf_reports.storage.results import load_run
from reports.factories import ABORT, CHECKS, FLOAT, HINT, INT8, make_run, run_folder


@pytest.fixture
def shards(tmp_path):
    """Two shards, of which the second can be given other options."""

    def made(statuses=None, **second):
        run_folder(tmp_path / "shards/1", statuses, checks=CHECKS[::2], shard="1/2")
        options = {"checks": CHECKS[1::2], "shard": "2/2"} | second
        run_folder(tmp_path / "shards/2", statuses, **options)
        return "shards"

    return made


@pytest.mark.parametrize(("statuses", "code"), [({ABORT: "crashed"}, 0), ({FLOAT: "failed"}, 1)])
def test_shards_add_up_to_the_whole_run(dalitf, tmp_path, shards, statuses, code):
    assert dalitf("merge", shards(statuses), "--out", "all").code == code
    merged, whole = load_run(tmp_path / "all"), make_run(statuses)
    assert (merged.verdict, merged.results, merged.shard) == (whole.verdict, whole.results, "")
    assert "the log of 2" in (tmp_path / "all/pytest.log").read_text()


def test_each_shards_options_are_kept_and_verify_prints_them(dalitf, tmp_path):
    for number, scale in ((1, 1.0), (2, 50.0)):
        options = (Options(values={"timeout-scale": scale}, variables={}),)
        checks = CHECKS[number - 1 :: 2]
        run_folder(tmp_path / f"in/{number}", checks=checks, shard=f"{number}/2", options=options)
    assert dalitf("merge", "in", "--out", "all").code == 0
    said = dalitf("bundle", "all", "--out", "all.zip").out
    assert "Options: shard 1/2: timeout-scale=1\n  Options: shard 2/2: timeout-scale=50\n" in said


def test_a_shard_whose_build_changed_makes_the_merged_run_incomplete(dalitf, shards):
    folder = shards({INT8: "failed"}, problem=Problem("changed", "replaced"))
    assert dalitf("merge", folder, "--out", "all").code == 3


def test_a_merged_run_can_be_submitted_and_merged_again_in_place(dalitf, shards):
    assert [dalitf("merge", shards(), "--out", "shards/all").code for _ in range(2)] == [0, 0]
    assert dalitf("bundle", "shards/all", "--out", "all.zip").code == 0


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"tensorflow": "2.15.0"}, "TensorFlow 2.15.1 against 2.15.0"),
        ({"library": b"another build"}, "SHA-256"),
        ({"build": {"python_files": (PythonFile("a.py", "/a.py", "0"),)}}, "Python files"),
        ({"build": {"other_libraries": (Library("/helper.so", "0"),)}}, "helper.so"),
        ({"build": {"label": "Acme"}}, "Build none against Acme"),
        ({"dali_distribution": "nvidia-dali-cuda130"}, "nvidia-dali-cuda130"),
        ({"lacks": ("network",)}, "Host lacks"),
        ({"seed": 7}, "Seed 0 against 7"),
        ({"waivers": ()}, "waivers"),
        ({"shard": "2/3"}, "number of shards 2 against 3"),
    ],
)
def test_mixed_environments_are_refused(dalitf, tmp_path, shards, second, said):
    code, _, err = dalitf("merge", shards(**second), "--out", "all")
    assert (code, said in err, (tmp_path / "all").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"checks": CHECKS[1::4]}, f"1 check missing: {HINT}"),
        ({"checks": (CHECKS[0], *CHECKS[1::2])}, f"1 check repeated: {INT8}"),
        ({"shard": "1/2"}, "missing shards: 2/2\nrepeated shards: 1/2"),
        ({"problem": Problem("interrupted", "by SIGTERM")}, "by SIGTERM"),
    ],
)
def test_gaps_make_the_run_incomplete(dalitf, tmp_path, shards, second, said):
    code, out, _ = dalitf("merge", shards(**second), "--out", "all")
    assert (code, said in out, load_run(tmp_path / "all").verdict) == (3, True, "incomplete")


def test_shards_of_a_selection_are_partial_at_best(dalitf, shards):
    code, out, _ = dalitf("merge", shards(checks=CHECKS[1:2]), "--partial", "--out", "all")
    assert (code, "partial, tier cpu" in out) == (0, True)
    assert dalitf("merge", "shards/1", "--partial", "--out", "all").code == 3


def test_another_suite_version_is_refused(dalitf, tmp_path):
    code, _, err = dalitf("merge", run_folder(tmp_path / "old", suite="0.0.1"), "--out", "all")
    assert (code, "comes from suite 0.0.1" in err) == (2, True)


def test_a_shard_is_never_overwritten(dalitf, tmp_path, shards):
    assert dalitf("merge", shards(), "--out", "shards/1").code == 2
    (tmp_path / "shards/1/journal.jsonl").unlink()
    assert dalitf("merge", "shards", "--out", "shards/1").code == 2
    assert load_run(tmp_path / "shards/1").shard == "1/2"
