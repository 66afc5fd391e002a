"""Runs one check: decides whether it applies, chooses its process, and applies the waivers."""

import pickle
import shlex
import time
from contextlib import nullcontext
from dataclasses import replace as replace_outcome
from functools import partial

import pytest
from msgspec.structs import replace

from dalitf_harness import context
from dalitf_harness.config.settings import Settings
from dalitf_harness.config.suite import requirements
from dalitf_harness.diagnosis.load_failures import explain_load_failure
from dalitf_harness.diagnosis.packages import package_conflicts
from dalitf_harness.isolation.messages import JobResult
from dalitf_harness.subject.environment import describe_machine, with_imported_versions
from dalitf_harness.subject.identity import BuildChanged, FileWatcher
from dalitf_harness.worker import jobs
from dalitf_harness.worker.child_pool import ChildPool, Job
from dalitf_harness.worker.host_faults import host_fault
from dalitf_harness.worker.host_features import large_memory_lock, missing_features
from dalitf_harness.worker.in_process_pool import InProcessPool
from dalitf_harness.worker.items import time_limit_of
from dalitf_reports.model.catalogue import Check
from dalitf_reports.model.results import FAILURES, Problem, Result, Waiver, target_of
from dalitf_reports.model.waivers import waiver_for, waivers_naming
from dalitf_reports.storage.journal import blank_result

TIMEOUTS_IN_A_ROW = 6


class CheckRunner:
    """Probes the subject when it is made. `problem` is what keeps further checks from running."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._children = InProcessPool(settings) if settings.in_process else ChildPool(settings)
        self._timeouts = 0
        self._has_run = False
        self._forced: JobResult | None = None
        self.problem: Problem | None = None
        context.current().build = None
        lacks = settings.lacks
        if lacks is None:
            lacks = missing_features(settings.allow_host_network)
        self.environment = replace(with_imported_versions(describe_machine(settings)), lacks=lacks)
        self._probe()
        self._files = FileWatcher(self.environment.plugin)
        if not self.problem:  # A plugin for another DALI may load, and then fail every check.
            notes = (
                *self.environment.notes,
                *(each.summary for each in package_conflicts(settings)),
            )
            self.environment = replace(self.environment, notes=notes)
        self._target = target_of(self.environment, settings.tier)

    def run_check(self, item: pytest.Item, check: Check) -> Result:
        if outside := check.scope.excludes(self._target):
            return self._result(check, JobResult("not_applicable", outside))
        if self._forced:
            return self._result(check, self._forced)
        is_large = "memory" in check.scope.needs
        with large_memory_lock(context.current().scratch.parent) if is_large else nullcontext():
            started = time.monotonic()
            result = self._run(item, check)
        if changed := self._files.changed_file():
            self._stop_for_change(f"{changed} was changed or removed")
        if self.problem:  # The build has changed, so the result may be about another one.
            return self._result(check, JobResult("not_run", self.problem.message))
        self._count_timeouts(result)
        if result.unwaived_failure and result.level != "INFO" and (fault := host_fault(result)):
            return self._result(check, JobResult("not_run", fault))
        return replace(result, seconds=round(time.monotonic() - started, 3))

    def close(self) -> None:
        self._children.close()

    def _probe(self) -> None:
        if self._settings.device == "gpu":
            found = self._children.run_fresh(jobs.find_gpu_problem, with_subject=False)
            if reason := found.message or pickle.loads(found.value):
                self._stop(Problem("hardware", f"no usable GPU: {reason}"))
                return
        probed = self._children.run_fresh(partial(jobs.probe, self.environment))
        if probed.status == "passed":
            self.environment = pickle.loads(probed.value)
            context.current().build = self.environment.plugin
        elif probed.error_type == BuildChanged.__name__:
            self._stop_for_change(probed.message)
        elif probed.status == "not_run":
            self._stop(Problem("environment", probed.message))
        elif fault := host_fault(probed):
            self._stop(Problem("environment", fault))
        else:
            self.problem = Problem("load", explain_load_failure(probed, self._settings))
            summary = probed.message.partition("\n")[0][:300]
            self._forced = replace_outcome(probed, message=summary, stack="", output="")

    def _stop(self, problem: Problem) -> None:
        self.problem = problem
        self._forced = JobResult("not_run", problem.message)

    def _stop_for_change(self, evidence: str) -> None:
        cause = evidence.rpartition(f"{BuildChanged.__name__}: ")[2]
        advice = "Run again when nothing builds or installs the plugin."
        self._stop(Problem("changed", f"the build changed during the run: {cause}\n{advice}"))

    def _run(self, item: pytest.Item, check: Check) -> Result:
        job, limit = partial(jobs.run_check, check.id), time_limit_of(item)
        generated = item.get_closest_marker("generated")
        waivers = (
            [] if generated else waivers_naming(self._settings.waivers, check.id, self._target)
        )
        is_fresh = check.scope.needs or item.get_closest_marker("fresh_process")
        if self._settings.in_process and self._has_run and is_fresh:
            message = "it needs a process in which no op has run: choose it alone"
            return self._result(check, JobResult("not_run", message))
        self._has_run = True
        if "network" in check.scope.needs:
            return self._excused(check, self._children.run_with_network(job, limit), waivers)
        ways = [way for waiver in waivers for way in waiver.ways]
        if is_fresh or not all(way.status == "failed" and way.message for way in ways):
            return self._excused(check, self._children.run_fresh(job, limit), waivers)
        if waivers:
            ended = self._children.run_failing(
                job, limit, lambda result: bool(self._excused(check, result, waivers).waiver)
            )
            return self._excused(check, ended, waivers)
        return self._run_warm(check, job, limit)

    def _run_warm(self, check: Check, job: Job, limit: float) -> Result:
        reused = self._children.has_warm_child
        result = self._result(check, self._children.run_warm(job, limit))
        if not reused or result.status not in ("failed", "crashed"):
            return result
        # A new process shows whether this check is at fault, or an earlier one left damage.
        again = self._result(check, self._children.run_warm(job, limit))
        if again.status in FAILURES:
            return again
        if again.status == "not_run":
            return result
        remark = "It passed when tried again in a new process: it is flaky, or state leaked."
        return replace(result, status="failed", flaky=True, message=f"{result.message}\n{remark}")

    def _excused(self, check: Check, outcome: JobResult, waivers: list[Waiver]) -> Result:
        result = self._result(check, outcome)
        too_slow: list[Waiver] = []
        if waiver := waiver_for(result, waivers, self._target, too_slow.append):
            return replace(result, waiver=waiver.id)
        remarks = (
            f"The waiver {waiver.id!r} was not applied: its `message` takes too long to match."
            for waiver in too_slow
        )
        return replace(result, message="\n".join([result.message, *remarks]))

    def _result(self, check: Check, outcome: JobResult) -> Result:
        if outcome.error_type == BuildChanged.__name__:
            self._stop_for_change(outcome.message)
        requirement = requirements()[check.requirement]
        result = blank_result(check, requirement, outcome.status, outcome.message)
        if outcome.status not in FAILURES:
            return result
        return replace(
            result,
            kind=outcome.kind,
            signal=outcome.signal,
            stack=outcome.stack,
            output=outcome.output,
            script=outcome.script,
            reproduce=f"{self._settings.reproduce} --only {shlex.quote(check.id)}",
        )

    def _count_timeouts(self, result: Result) -> None:
        if result.status == "timeout" and result.waiver is None:
            self._timeouts += 1
        elif result.level != "INFO" and result.status == "passed":
            self._timeouts = 0
        if self._timeouts == TIMEOUTS_IN_A_ROW:
            message = f"stopped after {TIMEOUTS_IN_A_ROW} checks in a row hung"
            self._stop(Problem("interrupted", message))
