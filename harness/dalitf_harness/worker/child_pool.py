"""A worker's child processes: one that is reused until a check fails, and new ones on demand."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child import Child
from dalitf_harness.isolation.clock import slowness
from dalitf_harness.isolation.messages import JobResult, SiblingJob
from dalitf_harness.worker import jobs
from dalitf_harness.worker.host_features import has_private_network
from dalitf_reports.model.waivers import LOAD_FAILURE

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

    def run_with_network(self, job: Callable[[], object], limit: float) -> JobResult:
        """In a new child that may start servers. Its siblings join the same private network."""
        self._limit = limit
        is_private = not self._allow_host_network or has_private_network()
        prepare = partial(jobs.enter_network, is_private)
        return self._run_once(SiblingJob(pickle.dumps(job), with_subject=True), prepare)

    def close(self) -> None:
        if self._warm:
            self._warm.stop()

    def _load(self, child: Child) -> JobResult | None:
        outcome = child.run(pickle.dumps(jobs.load), self._load_limit * self._scale)
        if outcome.status == "passed":
            return None
        return replace(outcome, message=f"{LOAD_FAILURE}: {outcome.message}", kind="load")

    def _run_once(self, job: SiblingJob, prepare: Callable[[], None] | None = None) -> JobResult:
        def run_sibling_job(sibling_job: SiblingJob) -> JobResult:
            return self._run_sibling_job(
                sibling_job, prepare and partial(jobs.join_network, child.pid)
            )

        child = Child(run_sibling_job)
        try:
            if prepare:
                entered = child.run(pickle.dumps(prepare), _LOAD_LIMIT * self._scale)
                if entered.status != "passed":
                    return JobResult("not_run", f"no private network: {entered.message}")
            failure = self._load(child) if job.with_subject else None
            return failure or child.run(job.job, self._limit * self._scale)
        finally:
            child.stop()

    def _run_sibling_job(
        self, job: SiblingJob, prepare: Callable[[], None] | None = None
    ) -> JobResult:
        outcome = self._run_once(job, prepare)
        return replace(outcome, message=f"in a second process: {outcome.message}")
