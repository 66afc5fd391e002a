"""Measures the time and memory of `dalitf report` on a month and on a year of 50 cells.

Usage: python benchmarks/history_scaling.py [NIGHTS ...]. Each night is a published run of the
whole suite, under another version and date, and now and then with a failure.
"""

import gzip
import os
import random
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dalitf_reports.model.results import Run
from dalitf_reports.storage.results import load_run

CELLS = 50
FAILING_SHARE = 0.02
SAMPLE = Path(__file__).parents[1] / "reports/published/nvidia-tf2.15-dali2.4.0-cpu.json.gz"


def write_night(sample: Run, number: int, folder: Path) -> None:
    chance = random.Random(number)
    folder.mkdir()
    for cell in range(CELLS):
        versions = {"tensorflow": f"2.{12 + cell % 10}.0", "dali": f"2.{cell // 10}.0"}
        run = replace(
            sample,
            started=str(date(2026, 1, 1) + timedelta(number)),
            environment=replace(sample.environment, **versions),
        )
        if chance.random() < FAILING_SHARE:
            results = list(run.results)
            index = chance.randrange(len(results))
            results[index] = replace(results[index], status="failed", waiver=None)
            run = replace(run, verdict="not_conformant", results=tuple(results))
        (folder / f"{cell}.json.gz").write_bytes(gzip.compress(msgspec.json.encode(run), 1))


def measure(nights: list[Path], out: Path) -> tuple[float, float]:
    """Processor seconds and the peak memory in MB."""
    command = [sys.executable, "-m", "dalitf_harness", "report", *nights, "--out", out]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit("`dalitf report` failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main(counts: list[int], scratch: Path) -> None:
    sample = load_run(SAMPLE)
    nights = [scratch / str(number) for number in range(max(counts))]
    for number, folder in enumerate(nights):
        write_night(sample, number, folder)
    for count in counts:
        seconds, megabytes = measure(nights[:count], scratch / "report")
        size = (scratch / "report/history.html").stat().st_size / 1e6
        print(f"{count} nights: {seconds:.0f} s, {megabytes:.0f} MB, a history of {size:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main([int(word) for word in sys.argv[1:]] or [30, 365], Path(folder))
