"""The suite's own speed, as two ratios. Run it where the stock plugin is installed."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from dalitf_reports.model.results import Run, target_of
from dalitf_reports.model.waivers import is_undefined, waivers_naming
from dalitf_reports.storage.results import load_run

RUN = ("-m", "dalitf_harness", "run")
INCOMPLETE = 3


def seconds(*arguments: str, exit_code: int = 0) -> float:
    started = time.monotonic()
    ended = subprocess.run([sys.executable, *arguments], capture_output=True, check=False)
    if ended.returncode != exit_code:
        sys.exit(f"{arguments[:5]} ended with {ended.returncode}:\n{ended.stdout.decode()[-2000:]}")
    return time.monotonic() - started


def safe_in_one_process(run: Run) -> list[str]:
    """The checks that neither kill nor damage their process."""
    target = target_of(run.environment, run.tier)
    return [
        result.id
        for result in run.results
        if result.status in ("passed", "failed")
        and not any(map(is_undefined, waivers_naming(run.waivers, result.id, target)))
    ]


def main(folder: Path) -> None:
    out = ("--out", str(folder))
    importing = median(seconds("-c", "import nvidia.dali.plugin.tf") for _ in range(3))
    whole = seconds(*RUN, *out)
    run = load_run(folder)
    print(f"import {importing:.1f} s, whole run {whole:.1f} s: {whole / importing:.1f} times")
    if run.environment.lacks:
        print(f"The run left out checks, because the host lacks: {run.environment.lacks}")

    seconds(*RUN, "--in-process", *out, "--only", *safe_in_one_process(run), exit_code=INCOMPLETE)
    together = load_run(folder)
    # Checks that need a new process did not run there.
    checks = [result.id for result in together.results if result.status != "not_run"]
    seconds(*RUN, "--jobs=1", *out, "--only", *checks)
    one, isolated = together.seconds, load_run(folder).seconds
    print(f"one process {one:.1f} s, isolated {isolated:.1f} s: {isolated / one:.2f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
