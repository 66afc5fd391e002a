"""The suite's own speed, as two ratios. Run it where the stock plugin is installed.

It is also a pytest plugin, which picks checks by ID and can run them without isolation.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import pytest

from dalitf_harness.isolation.child_main import run_job
from dalitf_harness.isolation.messages import JobResult
from dalitf_harness.worker import jobs
from dalitf_harness.worker.child_pool import ChildPool
from dalitf_harness.worker.items import check_of
from dalitf_reports.model.results import Run, target_of
from dalitf_reports.model.waivers import is_undefined, waivers_naming
from dalitf_reports.storage.results import load_run


def pytest_configure() -> None:
    def run_here(_: ChildPool, job: Callable[[], object], *__: object, **___: object) -> JobResult:
        result = run_job(pickle.dumps(job))
        if result.status == "passed":
            return result
        [check] = job.args  # type: ignore[attr-defined]
        # A child would have ended here, with its fixtures.
        item = jobs.items[check]
        item.ihook.pytest_runtest_teardown(item=item, nextitem=None)
        item._initrequest()  # type: ignore[attr-defined]
        if "only a forked child" in result.message:
            with Path(os.environ["CHOSEN"] + ".forking").open("a") as forking:
                print(check, file=forking)
        return result

    if os.environ["ONE_PROCESS"]:
        ChildPool.run_warm = ChildPool.run_fresh = run_here  # type: ignore[assignment]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    chosen = set(Path(os.environ["CHOSEN"]).read_text().splitlines())
    possible = (item for item in items if not item.get_closest_marker("fresh_process"))
    items[:] = [item for item in possible if check_of(item).id in chosen]


def seconds(*arguments: str, may_fail: bool = False, **variables: str) -> float:
    started = time.monotonic()
    ended = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, check=False
    )
    if ended.returncode not in (0, int(may_fail)):
        sys.exit(f"{arguments} ended with {ended.returncode}:\n{ended.stdout.decode()[-2000:]}")
    return time.monotonic() - started


def safe_in_one_process(run: Run) -> set[str]:
    """The checks that neither kill nor damage their process."""
    target = target_of(run.environment, run.tier)
    return {
        result.id
        for result in run.results
        if result.status in ("passed", "failed")
        and not any(map(is_undefined, waivers_naming(run.waivers, result.id, target)))
    }


def time_checks(
    checks: set[str], listing: Path, *, one_process: bool, may_fail: bool = False
) -> float:
    listing.write_text("\n".join(checks))
    return seconds(
        *("-m", "pytest", "--pyargs", "dalitf_conformance", "-q", "--tb=no", "-psuite_speed"),
        may_fail=may_fail,
        PYTHONPATH=str(Path(__file__).parent),
        CHOSEN=str(listing),
        ONE_PROCESS="yes" if one_process else "",
    )


def main(folder: Path) -> None:
    importing = median(seconds("-c", "import nvidia.dali.plugin.tf") for _ in range(3))
    whole = seconds("-m", "dalitf_harness", "run", "--out", str(folder))
    print(f"import {importing:.1f} s, whole run {whole:.1f} s: {whole / importing:.1f} times")
    checks, listing = safe_in_one_process(load_run(folder)), folder / "chosen"
    # This pass finds the checks that need a second process.
    time_checks(checks, listing, one_process=True, may_fail=True)
    checks -= set(Path(f"{listing}.forking").read_text().splitlines())
    together = time_checks(checks, listing, one_process=True)
    isolated = time_checks(checks, listing, one_process=False)
    print(
        f"one process {together:.1f} s, isolated {isolated:.1f} s: {isolated / together:.2f} times"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
