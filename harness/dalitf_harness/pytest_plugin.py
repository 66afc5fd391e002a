"""The pytest entry point. It is loaded into every pytest run, so it is idle until a check reports.

The suite's `conftest.py` starts the worker's side. Events ride on test reports, which
pytest-xdist carries from any worker to this side.
"""

import argparse
import os
import shlex
import sys
from pathlib import Path
from typing import Any

import msgspec
import pytest

from dalitf_harness.options import RUN_OPTIONS, add_options, run_settings
from dalitf_harness.settings import Settings
from dalitf_harness.worker.location import PREPARE_REMOTE
from dalitf_reports.journal import Ledger, Opened, decode_event
from dalitf_reports.verdict import MEANINGS

EVENTS_ATTRIBUTE = "dalitf_events"
_PREFIX = "dalitf_"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("dalitf", "DALI TensorFlow conformance")
    add_options(group.addoption, RUN_OPTIONS, "dalitf-")
    group.addoption("--dalitf-settings", help=argparse.SUPPRESS)
    group.addoption("--dalitf-events", type=int, help=argparse.SUPPRESS)


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        descriptor = config.getoption("dalitf_events")
        config.pluginmanager.register(_Judge() if descriptor is None else _Relay(descriptor))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    # A remote worker cannot read the file.
    if path := node.config.getoption("dalitf_settings"):
        node.workerinput["dalitf_settings"] = Path(path).read_bytes()
        if not node.gateway.spec.popen:
            channel = node.gateway.remote_exec(PREPARE_REMOTE)
            channel.send(settings_of(node.config).areas)
            channel.waitclose()


def is_controller(config: pytest.Config) -> bool:
    distributed = config.getoption("dist", "no") != "no" and config.getoption("tx", None)
    return bool(distributed) and not (hasattr(config, "workerinput") or config.option.collectonly)


def settings_of(config: pytest.Config) -> Settings:
    if path := config.getoption("dalitf_settings"):
        sent = getattr(config, "workerinput", {}).get("dalitf_settings")
        return msgspec.json.decode(sent or Path(path).read_bytes(), type=Settings)
    options = vars(config.option).items()
    ours = {name.removeprefix(_PREFIX): value for name, value in options if _PREFIX in name}
    return run_settings(argparse.Namespace(**ours), shlex.join(["pytest", *sys.argv[1:]]))


class _Relay:
    """Under `dalitf run`: hands each event to the supervisor at once."""

    def __init__(self, descriptor: int) -> None:
        self._pipe = os.fdopen(descriptor, "w", encoding="utf-8")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._send(getattr(report, EVENTS_ATTRIBUTE, ""))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._send(getattr(node, "workeroutput", {}).get(EVENTS_ATTRIBUTE, ""))

    def _send(self, events: str) -> None:
        self._pipe.write(events)
        self._pipe.flush()


class _Judge:
    """Under plain pytest: adds the verdict to the summary."""

    def __init__(self) -> None:
        self._ledger: Ledger | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for line in getattr(report, EVENTS_ATTRIBUTE, "").encode().splitlines():
            event = decode_event(line)
            if isinstance(event, Opened):
                self._ledger = self._ledger or Ledger(event)
            elif self._ledger:
                self._ledger.add(event)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._ledger:
            run = self._ledger.close()
            terminalreporter.section(f"dalitf: {run.verdict}, tier {run.tier}")
            terminalreporter.line(run.problem.message if run.problem else MEANINGS[run.verdict])
