"""The pytest hooks that run each check through `CheckRunner`, and not in pytest's process."""

import atexit
import gc
import os
import shutil
from collections.abc import Generator
from typing import Any, Literal

import pytest

from dalitf_harness import context
from dalitf_harness.config.selection import opened_event
from dalitf_harness.config.settings import Settings
from dalitf_harness.config.suite import manifest, requirements, suite_directory
from dalitf_harness.host.gpus import installed_gpus
from dalitf_harness.host.limits import allow_own_access
from dalitf_harness.host.scratch import make_scratch
from dalitf_harness.subject.frameworks import import_frameworks
from dalitf_harness.worker import jobs
from dalitf_harness.worker.check_runner import CheckRunner
from dalitf_harness.worker.items import MARKERS, check_of
from dalitf_harness.worker.order import run_order
from dalitf_harness.worker.pytest_config import EVENTS_ATTRIBUTE, is_controller, settings_of
from dalitf_reports.errors import InputError
from dalitf_reports.model.catalogue import Check
from dalitf_reports.model.results import FAILURES, Problem, Result
from dalitf_reports.model.verdict import counts_against
from dalitf_reports.storage.journal import Event, Finished, Probed, Stopped, encode_event

_CHECK = pytest.StashKey[Check]()


def start(config: pytest.Config, fixtures: str) -> None:
    """Take over the suite's items. The plugin module `fixtures` may import TensorFlow."""
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    if is_controller(config):
        return
    try:
        if not __debug__:
            raise InputError("Python's -O or PYTHONOPTIMIZE would drop the checks' assertions")
        settings = settings_of(config)
        allow_own_access()
        installed_gpus()  # Remembered before a run on the CPU hides the GPUs.
        gc.disable()  # Collections take a fifth of TensorFlow's import, and free almost nothing.
        import_frameworks(settings)
    except InputError as error:
        gc.enable()
        if not hasattr(config, "workerinput") and (events := config.getoption("dalitf_events")):
            os.write(events, encode_event(Stopped(Problem("environment", str(error)))))
        if "dalitf_settings" not in getattr(config, "workerinput", {}):
            raise pytest.UsageError(str(error)) from None
        config.pluginmanager.register(_StartupFailure(str(error)))
        return
    if hasattr(config, "workerinput"):
        atexit.register(os._exit, 0)  # The run would wait a second for TensorFlow to unload.
    config.pluginmanager.register(WorkerPlugin(settings))
    config.pluginmanager.import_plugin(fixtures)


class _StartupFailure:
    """Tells the supervisor why this worker cannot work. What a remote one prints stays there."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        stopped = Stopped(Problem("environment", self._reason))
        session.config.workeroutput[EVENTS_ATTRIBUTE] = encode_event(stopped).decode()
        session.shouldstop = self._reason
        raise pytest.UsageError(self._reason)


class WorkerPlugin:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner: CheckRunner | None = None
        self._scratch = make_scratch()
        jobs.items.clear()  # A socket server takes one run after another in one process.
        context.enter(context.Context(settings, self._scratch))

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        yield
        ours = [item for item in items if item.path.is_relative_to(suite_directory())]
        for item in ours:
            check = item.stash[_CHECK] = check_of(item)
            if jobs.items.setdefault(check.id, item) is not item:
                raise pytest.UsageError(f"two checks are called {check.id}")
        chosen = self._settings.checks
        if chosen is not None:
            # In a whole run, a check that the manifest lacks also runs, and makes it incomplete.
            ours = [i for i in ours if i.stash[_CHECK].id in chosen or not self._settings.subset]
            workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
            items[:] = run_order({item: item.stash[_CHECK] for item in ours}, workers)

    def pytest_collection_finish(self) -> None:
        gc.freeze()
        gc.enable()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        if _CHECK not in item.stash:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        events: list[Event] = []
        if self._runner is None:
            self._runner = CheckRunner(self._settings)
            events += self._first_events(self._runner)
        known_problem = self._runner.problem
        result = self._runner.run_check(item, item.stash[_CHECK])
        events.append(Finished(result))
        if self._runner.problem and not known_problem:
            events.append(Stopped(self._runner.problem))
        item.ihook.pytest_runtest_logreport(report=self._report(item, result, events))
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def pytest_unconfigure(self) -> None:
        if self._runner:
            self._runner.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _first_events(self, runner: CheckRunner) -> list[Event]:
        events: list[Event] = [Probed(runner.environment)]
        if self._settings.checks is None:
            checks = tuple(item.stash[_CHECK] for item in jobs.items.values())
            subset = not {check.id for check in manifest().checks} <= jobs.items.keys()
            events.insert(
                0, opened_event(self._settings, checks, runner.environment, subset=subset)
            )
        if runner.problem:
            events.append(Stopped(runner.problem))
        return events

    def _report(self, item: pytest.Item, result: Result, events: list[Event]) -> pytest.TestReport:
        extra: dict[str, Any] = {EVENTS_ATTRIBUTE: b"".join(map(encode_event, events)).decode()}
        outcome: Literal["passed", "failed", "skipped"] = "passed"
        details: str | tuple[str, int, str] | None = None
        if result.status == "not_run" or counts_against(result, strict=self._settings.strict):
            outcome, details = "failed", _failure_details(result)
        elif result.status in FAILURES:
            outcome, details = "skipped", _failure_details(result)
            extra["wasxfail"] = result.waiver or f"unwaived {result.level}: {result.message}"
        elif result.status == "not_applicable":
            outcome, details = "skipped", (str(item.path), 1, result.message)
        return pytest.TestReport(
            item.nodeid, item.location, {}, outcome, details, "call", (), result.seconds, **extra
        )


def _failure_details(result: Result) -> str:
    statement = requirements()[result.requirement].statement
    heading = f"{result.requirement} ({result.level}): {statement}"
    parts = (heading, f"{result.status}: {result.message}", result.stack, result.reproduce)
    return "\n".join(filter(None, parts))
