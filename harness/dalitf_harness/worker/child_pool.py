"""A worker's child processes: one that is reused until a check fails, and new ones on demand."""

import pickle
from collections.abc import Callable
from dataclasses import replace

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child import Child
from dalitf_harness.isolation.clock import slowness
from dalitf_harness.isolation.messages import JobResult, SiblingJob
from dalitf_harness.worker import jobs
from dalitf_reports.model.waivers import LOAD_FAILURE

_LOAD_LIMIT = 60.0
_GPU_ALLOWANCE = 3.0


class ChildPool:
    def __init__(self, settings: Settings) -> None:
        self._scale = settings.timeout_scale * slowness()
        if settings.device == "gpu":
            self._scale *= _GPU_ALLOWANCE  # A process's first kernels are compiled or loaded.
        self._load_limit = settings.load_limit
        self._limit = _LOAD_LIMIT
        self._warm: Child | None = None

    @property
    def has_warm_child(self) -> bool:
        return self._warm is not None and self._warm.is_alive

    def run_warm(self, job: Callable[[], object], limit: float) -> JobResult:
        self._limit = limit
        if self._warm is None or not self._warm.is_alive:
            self._warm = Child(self._run_sibling_job)
            if failure := self._load(self._warm):
                return failure
        return self._warm.run(pickle.dumps(job), limit * self._scale)

    def run_fresh(
        self, job: Callable[[], object], limit: float = _LOAD_LIMIT, *, with_subject: bool = True
    ) -> JobResult:
        self._limit = limit
        return self._run_once(SiblingJob(pickle.dumps(job), with_subject))

    def close(self) -> None:
        if self._warm:
            self._warm.stop()

    def _load(self, child: Child) -> JobResult | None:
        outcome = child.run(pickle.dumps(jobs.load), self._load_limit * self._scale)
        if outcome.status == "passed":
            return None
        return replace(outcome, message=f"{LOAD_FAILURE}: {outcome.message}", kind="load")

    def _run_once(self, job: SiblingJob) -> JobResult:
        child = Child(self._run_sibling_job)
        try:
            failure = self._load(child) if job.with_subject else None
            return failure or child.run(job.job, self._limit * self._scale)
        finally:
            child.stop()

    def _run_sibling_job(self, job: SiblingJob) -> JobResult:
        outcome = self._run_once(job)
        return replace(outcome, message=f"in a second process: {outcome.message}")
