"""Compares benchmarks of the same plugin and stack, two at a time or over many nights."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from dalitf_reports.model.benchmark import Benchmark, Workload
from dalitf_reports.model.cells import GridCell, grid_cell

DEFAULT_SLOWDOWN_PERCENT = 10.0


class SpeedChange(NamedTuple):
    """The subject's seconds per batch in each round. `new` is empty if it has no timing."""

    cell: GridCell
    workload: str
    old: Sequence[float]
    new: Sequence[float]
    regressed: bool


class TrendPoint(NamedTuple):
    """The subject's median, and its ratio to DALI alone in the same run."""

    started: str
    seconds: float
    ratio_to_floor: float | None


class Trend(NamedTuple):
    cell: GridCell
    workload: str
    points: list[TrendPoint]


def benchmark_cell(benchmark: Benchmark) -> GridCell:
    return grid_cell(benchmark.environment, benchmark.device)


def latest_benchmarks(benchmarks: Iterable[Benchmark]) -> dict[GridCell, Benchmark]:
    return {benchmark_cell(each): each for each in sorted(benchmarks, key=lambda b: b.started)}


def compare_benchmarks(
    old: Sequence[Benchmark], new: Sequence[Benchmark], percent: float = DEFAULT_SLOWDOWN_PERCENT
) -> list[SpeedChange]:
    """Two single benchmarks on one kind of device are a pair, whatever their cells."""
    before, after = latest_benchmarks(old), latest_benchmarks(new)
    if len(old) == len(new) == 1 and old[0].device == new[0].device:
        before = dict.fromkeys(after, old[0])
    changes = []
    for cell in sorted(before.keys() & after.keys()):
        earlier = {workload.name: workload for workload in before[cell].workloads}
        for workload in after[cell].workloads:
            if (was := earlier.get(workload.name)) and _rounds(was):
                regressed = not _rounds(workload) or _is_slower(was, workload, percent)
                changes.append(
                    SpeedChange(cell, workload.name, _rounds(was), _rounds(workload), regressed)
                )
    return changes


def benchmark_trends(benchmarks: Iterable[Benchmark]) -> list[Trend]:
    """Of each workload that was timed on more than one night."""
    points: dict[tuple[GridCell, str], list[TrendPoint]] = defaultdict(list)
    for benchmark in sorted(benchmarks, key=lambda each: each.started):
        for workload in benchmark.workloads:
            if benchmark.started and (rounds := _rounds(workload)):
                ratios = _ratios_to_floor(workload)
                point = TrendPoint(
                    benchmark.started, median(rounds), median(ratios) if ratios else None
                )
                points[benchmark_cell(benchmark), workload.name].append(point)
    return [Trend(*key, points[key]) for key in sorted(points) if len(points[key]) > 1]


def _is_slower(old: Workload, new: Workload, percent: float) -> bool:
    """A slower host slows DALI alone as much, so the ratio to it must have grown too."""
    pairs = [(_rounds(old), _rounds(new)), (_ratios_to_floor(old), _ratios_to_floor(new))]
    return all(
        median(after) > median(before) * (1 + percent / 100) and min(after) > max(before)
        for before, after in pairs
        if before and after
    )


def _rounds(workload: Workload) -> Sequence[float]:
    subject = workload.timing("subject")
    return subject.rounds if subject else ()


def _ratios_to_floor(workload: Workload) -> Sequence[float]:
    floor = workload.timing("floor")
    return [seconds / floor.median for seconds in _rounds(workload)] if floor else ()
