"""Times `dalitf report` on 10 and on 100 generated cells of 2,000 results each.

Usage: python benchmarks/report_scaling.py [DIR]. With DIR, the runs and reports are kept there.
"""

import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from dalitf_reports.model.catalogue import AREAS, Requirement
from dalitf_reports.model.results import SCHEMA_VERSION, Environment, Plugin, Result, Run
from dalitf_reports.storage.results import encode_run

RESULTS = 2_000
FAILING_SHARE = 0.03
REPEATS = 3
REQUIREMENTS = tuple(
    Requirement(
        id=f"{area[:4].upper()}-{number:03}",
        area=area,
        level="MUST",
        statement=f"Rule {number} of {area} holds for every batch that the dataset yields.",
        source="generated",
    )
    for area in AREAS
    for number in range(14)
)


def generated_result(number: int, chance: random.Random) -> Result:
    requirement = REQUIREMENTS[number * len(REQUIREMENTS) // RESULTS]
    check = f"{requirement.area}.generated_check[case-{number}]"
    fails = chance.random() < FAILING_SHARE
    return Result(
        id=check,
        requirement=requirement.id,
        area=requirement.area,
        level=requirement.level,
        status="failed" if fails else "passed",
        waiver=None,
        message=f"expected 0, got {chance.random()}" if fails else "",
        seconds=chance.random(),
        output=f"a line of the subject's output: {chance.random()}\n" * 10 if fails else "",
        reproduce=f"dalitf run --only '{check}'" if fails else "",
    )


def generated_run(cell: int) -> Run:
    chance = random.Random(cell)
    return Run(
        schema_version=SCHEMA_VERSION,
        verdict="not_conformant",
        tier="cpu",
        environment=Environment(
            suite="generated",
            plugin=Plugin(name="generated"),
            tensorflow=f"2.{12 + cell % 10}.0",
            dali=f"2.{cell // 10}.0",
        ),
        results=tuple(generated_result(number, chance) for number in range(RESULTS)),
        requirements=REQUIREMENTS,
    )


def cpu_seconds(*arguments: str | Path) -> float:
    """Processor time, which other work on the machine disturbs less than it does the clock."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "dalitf_harness", "report", *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    runs = [folder / f"{cell}.json" for cell in range(100)]
    for cell, path in enumerate(runs):
        path.write_bytes(encode_run(generated_run(cell)))
    start_up = min(cpu_seconds("--help") for _ in range(REPEATS))
    print(f"start-up: {start_up:.2f} s")
    seconds = {}
    for cells in (10, 100):
        out = folder / f"report-{cells}"
        seconds[cells] = min(cpu_seconds(*runs[:cells], "--out", out) for _ in range(REPEATS))
        size = (out / "index.html").stat().st_size / 1e6
        print(f"{cells} cells: {seconds[cells]:.2f} s, a page of {size:.1f} MB")
    print(f"100 cells take {seconds[100] / seconds[10]:.1f} times as long as 10")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
