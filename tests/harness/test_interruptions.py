import resource
import signal

import pytest

from dalitf_reports.storage.results import load_run
from harness.toy_runs import wait_until


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_keeps_its_results_and_is_no_pass(toy, stop):
    process = toy.start_hanging("--jobs=2")
    process.send_signal(stop)
    process.communicate()
    assert (process.returncode, toy.report["verdict"]) == (3, "incomplete")
    assert toy.ids("passed")
    assert stop.name in toy.results["types.call[9]"]["message"]
    assert not toy.survivors()


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_killed_run_leaves_its_journal_and_not_the_earlier_verdict(toy, jobs):
    assert toy.run() == 0
    process = toy.start_hanging("--jobs", jobs)
    process.kill()
    process.communicate()
    run = load_run(toy.out)
    assert run.verdict == "incomplete"
    assert {"passed", "not_run"} <= {result.status for result in run.results}
    assert load_run(toy.out / "previous" / "1").verdict == "conformant"
    wait_until(lambda: not toy.survivors())


def test_two_runs_cannot_share_a_folder(toy):
    first = toy.start_hanging()
    assert toy.run() == 2
    assert "another run is writing there" in toy.output
    first.terminate()
    first.communicate()


@pytest.mark.parametrize("room", [100, 4000])
def test_a_run_without_space_for_its_files_is_no_pass(toy, room):
    code = toy.run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert code == 3, toy.output
    assert "could not" in toy.output
    assert "Traceback" not in toy.output
    assert not (toy.out / "results.json").exists()


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_stdout_does_not_end_the_run(toy, monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    process = toy.start(toy.command())
    process.stdout.close()
    assert (process.wait(), toy.report["verdict"]) == (0, "conformant")
