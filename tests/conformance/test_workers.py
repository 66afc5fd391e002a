"""The processes of a distributed check run at the same time, and a failure in one ends all."""

import os
import signal
import time
from functools import cache

import psutil
import pytest

from dalitf_conformance.areas.distribution import processes
from dalitf_conformance.support.bridge import CPU, Bridge
from dalitf_harness.isolation.child_main import SiblingEnded

BRIDGE = Bridge(api=None, device=CPU)


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setattr(processes, "current_bridge", lambda: BRIDGE)
    with processes.Workers(BRIDGE, 2) as started:
        yield started


@cache
def first_call(number):
    return number, os.getpid(), time.monotonic()


def meet(bridge, number, folder):
    (folder / str(number)).touch()
    deadline = time.monotonic() + 30
    while len(list(folder.iterdir())) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return first_call(number)


def second_crashes(bridge, number):
    if number == 1:
        os.kill(os.getpid(), signal.SIGABRT)
    time.sleep(60)


def test_workers_run_at_once_and_keep_their_state(workers, tmp_path):
    first = workers.call(meet, tmp_path)
    assert [number for number, *_ in first] == [0, 1]
    assert workers.call(meet, tmp_path) == first


def test_a_crash_names_its_worker_and_stops_the_others(workers, tmp_path):
    pids = [pid for _, pid, _ in workers.call(meet, tmp_path)]
    with pytest.raises(SiblingEnded) as ended:
        workers.call(second_crashes)
    outcome = ended.value.outcome
    assert (outcome.status, outcome.signal) == ("crashed", "SIGABRT")
    assert outcome.message.startswith("worker 1: ")
    assert not any(map(psutil.pid_exists, pids))
