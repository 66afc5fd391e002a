"""Takes the place of `ChildPool` under `--in-process`, so that a debugger sees the checks."""

import math
import pickle
from collections.abc import Callable

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_main import run_job, start_siblings_with
from dalitf_harness.isolation.child_process import CallFailed, ChildProcess
from dalitf_harness.isolation.messages import JobResult, SiblingJob
from dalitf_harness.worker import jobs
from dalitf_harness.worker.child_pool import ChildPool, Job, as_load_failure

_INTERRUPTIONS = ("KeyboardInterrupt", "BdbQuit")


class InProcessPool(ChildPool):
    """Runs every job in this process, with no time limit."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._settings = settings
        # This process cannot fork once an op has run, so an early fork starts second processes.
        self._starter = ChildProcess(scale=1)
        start_siblings_with(self._ask_starter)

    def run_warm(self, job: Job, limit: float) -> JobResult:
        return self.run_fresh(job)

    def run_failing(
        self, job: Job, limit: float, is_expected: Callable[[JobResult], bool]
    ) -> JobResult:
        return self.run_fresh(job)

    def run_with_network(self, job: Job, limit: float) -> JobResult:
        """The supervisor has entered the network, while this process had only one thread."""
        return self.run_fresh(job)

    def run_fresh(self, job: Job, limit: float = 0, *, with_subject: bool = True) -> JobResult:
        if with_subject and (loaded := _run_here(jobs.load)).status != "passed":
            return as_load_failure(loaded)
        return _run_here(job)

    def close(self) -> None:
        self._starter.stop()

    def _ask_starter(self, job: SiblingJob) -> JobResult:
        try:
            return self._starter.call(_run_sibling_job, self._settings, job, limit=math.inf)
        except CallFailed as failure:
            return JobResult("not_run", f"no second process can be started: {failure}")


def _run_sibling_job(settings: Settings, job: SiblingJob) -> JobResult:
    return ChildPool(settings).run_sibling_job(job)


def _run_here(job: Job) -> JobResult:
    result = run_job(pickle.dumps(job))
    if result.error_type in _INTERRUPTIONS:
        raise KeyboardInterrupt
    return result
