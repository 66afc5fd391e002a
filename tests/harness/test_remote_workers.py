"""`--tx`, on pytest-xdist's socket server, which has the suite in a folder of its own."""

import re
import shlex
import shutil
import sys

import pytest

from harness.toy_runs import Toy

SERVER = [sys.executable, "-um", "execnet.script.socketserver", "127.0.0.1:0"]


@pytest.fixture
def remote(toy_suite, tmp_path):
    return Toy(shutil.copytree(toy_suite, tmp_path / "remote host/lib"), tmp_path / "remote host")


@pytest.fixture
def worker(remote):
    with remote.start(SERVER, "4=segfault") as server:
        port = re.findall(r"\d+", server.stdout.readline())[-1]
        yield f"--tx=socket=127.0.0.1:{port}"
        server.kill()


def test_a_remote_worker_takes_one_run_after_another(toy, remote, worker):
    assert toy.run("", worker) == 1, toy.output
    assert toy.ids("crashed") == {"types.call[4]"}
    assert str(remote.suite) in toy.results["types.call[4]"]["stack"]
    assert toy.execute(shlex.split(toy.results["types.call[4]"]["reproduce"])) == 1
    assert toy.run("", worker, "--tx=popen", "--only=shapes") == 0, toy.output


def test_workers_on_different_software_give_no_pass(toy, remote, worker):
    with (remote.suite / "tensorflow/__init__.py").open("a") as file:
        file.write("__version__ = '2.99.0'")
    assert toy.run("", worker, "--tx=popen", "--only=shapes") == 3
    assert "environments differ" in toy.output


def test_a_remote_worker_without_a_framework_is_incomplete(toy, remote, worker):
    (remote.suite / "tensorflow/__init__.py").write_text("raise OSError('no libfoo')")
    assert toy.run("", worker) == 3
    assert toy.report["problem"]["message"] == "tensorflow cannot be imported: no libfoo"


def test_a_worker_that_does_not_start_is_named_in_one_line(toy):
    assert toy.run("", "--tx=nonsense") == 3
    [_, cause] = toy.report["problem"]["message"].splitlines()
    assert "nonsense" in cause
