from xml.etree.ElementTree import fromstring

from msgspec.structs import replace

from dalitf_reports.model.results import Problem
from dalitf_reports.render import junit
from dalitf_reports.render.junit import render_junit
from reports.factories import ABORT, FLOAT, HINT, HOSTILE, INT8, ON_GPU, SELECT, make_run, save


def cases(*runs):
    return {case.get("name"): case for case in fromstring(render_junit(runs)).iter("testcase")}


def test_only_what_counts_is_a_failure_and_not_run_is_no_pass():
    statuses = {INT8: "failed", FLOAT: "not_run", ABORT: "crashed", SELECT: "failed"}
    root = fromstring(render_junit([make_run(statuses)]))
    tags = {case.get("name"): case[0].tag for case in root.iter("testcase") if len(case)}
    skipped = dict.fromkeys((ABORT, SELECT, ON_GPU), "skipped")
    assert tags == {INT8: "failure", FLOAT: "error", **skipped}
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("6113")


def test_a_failure_gives_the_requirement_the_message_and_the_command():
    text = cases(make_run({HINT: "timeout"}))[HINT].find("failure").text
    assert "ROB-002 (SHOULD): An error names its cause." in text
    assert "timeout: expected 1, got 2" in text
    assert f"dalitf run --only '{HINT}'" in text


def test_a_failed_run_without_results_or_problem_gives_an_empty_file():
    [file] = junit.render_junit_files([replace(make_run(checks=()), verdict="not_conformant")])
    assert fromstring(file).get("tests") == "0"


def test_a_run_without_results_shows_its_problem():
    (case,) = cases(make_run(checks=(), problem=Problem("build", "error: no Eigen"))).values()
    assert case.find("error").text == "error: no Eigen"


def test_names_are_unique_and_split_into_cell_and_area():
    root = fromstring(render_junit([make_run(), make_run()]))
    names = [(case.get("classname"), case.get("name")) for case in root.iter("testcase")]
    assert len(set(names)) == len(names) == 12
    assert names[0][0].rsplit(".", 1) == ["nvidia, TensorFlow 2.15, DALI 2.4.0, cpu", "types"]


def test_hostile_text_stays_text():
    case = cases(make_run({INT8: "failed"}, message=HOSTILE + "\udc80\uffff", plugin=HOSTILE))[INT8]
    spelled = HOSTILE.replace("\0", r"\x00").replace("\x1b", r"\x1b") + r"\udc80\uffff"
    assert case.find("system-out").text == spelled


def test_long_texts_are_cut_until_the_file_fits(monkeypatch):
    monkeypatch.setattr(junit, "JUNIT_LIMIT", 10_000)
    data = render_junit([make_run({INT8: "failed"}, message="x" * 100_000)])
    assert len(data) < 10_000
    assert b"Reproduce: dalitf run" in data


def test_many_runs_are_split_and_old_parts_do_not_linger(dalitf, tmp_path, monkeypatch):
    monkeypatch.setattr(junit, "JUNIT_LIMIT", 3_000)
    runs = [save(tmp_path / f"{number}.json", make_run()) for number in range(3)]
    for given in (runs, runs[:1]):
        dalitf("report", *given, "--out", "out")
        parts = [path.read_bytes() for path in (tmp_path / "out").glob("junit*.xml")]
        assert [fromstring(part).get("tests") for part in parts] == ["6"] * len(given)
