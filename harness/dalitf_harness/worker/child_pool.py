"""A worker's child processes: those that are reused, and new ones on demand."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dalitf_harness.config.settings import Settings
from dalitf_harness.host.limits import low_limits
from dalitf_harness.isolation.child import Child
from dalitf_harness.isolation.clock import slowness
from dalitf_harness.isolation.messages import JobResult, SiblingJob
from dalitf_harness.worker import jobs
from dalitf_harness.worker.host_features import has_private_network
from dalitf_reports.model.waivers import LOAD_FAILURE

Job = Callable[[], object]
_LOAD_LIMIT = 60.0
_GPU_ALLOWANCE = 3.0


class ChildPool:
    def __init__(self, settings: Settings) -> None:
        self._scale = settings.timeout_scale * slowness()
        if settings.device == "gpu":
            self._scale *= _GPU_ALLOWANCE  # A process's first kernels are compiled or loaded.
        self._load_limit = settings.load_limit
        self._allow_host_network = settings.allow_host_network
        self._limit = _LOAD_LIMIT
        self._warm: Child | None = None
        self._failing: Child | None = None

    @property
    def has_warm_child(self) -> bool:
        return self._warm is not None and self._warm.is_alive

    def run_warm(self, job: Job, limit: float) -> JobResult:
        """In the child that is reused until a job does not pass."""
        self._limit = limit
        if self._warm is None or not self._warm.is_alive:
            if isinstance(started := self._start(), JobResult):
                return started
            self._warm = started
        return self._warm.run(pickle.dumps(job), limit * self._scale)

    def run_failing(
        self, job: Job, limit: float, is_expected: Callable[[JobResult], bool]
    ) -> JobResult:
        """In a child that only jobs with an expected exception share.

        An unexpected result may come from what an earlier job left, so a new child decides.
        """
        self._limit = limit
        is_new = self._failing is None or not self._failing.is_alive
        if self._failing is None or is_new:
            if isinstance(started := self._start(), JobResult):
                return started
            self._failing = started
        result = self._failing.run(pickle.dumps(job), limit * self._scale, keep_if_failed=True)
        if is_expected(result):
            return result
        self._failing.stop()
        return result if is_new else self.run_fresh(job, limit)

    def run_fresh(
        self, job: Job, limit: float = _LOAD_LIMIT, *, with_subject: bool = True
    ) -> JobResult:
        self._limit = limit
        return self._run_once(SiblingJob(pickle.dumps(job), with_subject))

    def run_with_network(self, job: Job, limit: float) -> JobResult:
        """In a new child that may start servers. Its siblings join the same private network."""
        self._limit = limit
        is_private = not self._allow_host_network or has_private_network()
        enter = partial(jobs.enter_network, is_private)
        return self._run_once(SiblingJob(pickle.dumps(job), with_subject=True), enter)

    def run_sibling_job(self, job: SiblingJob, enter_network: Job | None = None) -> JobResult:
        result = self._run_once(job, enter_network)
        return replace(result, message=f"in a second process: {result.message}")

    def close(self) -> None:
        for child in filter(None, (self._warm, self._failing)):
            child.stop()

    def _run_once(self, job: SiblingJob, enter_network: Job | None = None) -> JobResult:
        if isinstance(child := self._start(job.with_subject, enter_network), JobResult):
            return child
        try:
            return child.run(job.job, self._limit * self._scale)
        finally:
            child.stop()

    def _start(
        self, with_subject: bool = True, enter_network: Job | None = None
    ) -> Child | JobResult:
        """A child that is ready for a job, or the reason why there is none."""

        def run_sibling_job(job: SiblingJob) -> JobResult:
            join = enter_network and partial(jobs.join_network, child.pid)
            return self.run_sibling_job(job, join)

        try:
            child = Child(run_sibling_job)
        except OSError as error:
            causes = "; ".join([str(error.strerror), *low_limits()])
            return JobResult("not_run", f"the host allows no new process: {causes}")
        if enter_network:
            result = child.run(pickle.dumps(enter_network), _LOAD_LIMIT * self._scale)
            if result.status != "passed":
                return JobResult("not_run", f"no private network: {result.message}")
        if with_subject:
            result = child.run(pickle.dumps(jobs.load), self._load_limit * self._scale)
            if result.status != "passed":
                return as_load_failure(result)
        return child


def as_load_failure(result: JobResult) -> JobResult:
    return replace(result, message=f"{LOAD_FAILURE}: {result.message}", kind="load")
