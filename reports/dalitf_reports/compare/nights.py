"""Reads the inputs of a report, which may hold many nights of each cell."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dalitf_reports.compare.benchmarks import Trend, benchmark_cell, benchmark_trends
from dalitf_reports.compare.history import CellHistory, HistoryBuilder, is_night
from dalitf_reports.model.benchmark import Benchmark
from dalitf_reports.model.cells import GridCell, cell_of
from dalitf_reports.storage.inputs import Inputs, RunFile, each_input

# Two nights of a cell are both shown in full, to be compared side by side.
_SHOWN_IN_FULL = 2


class Nights(NamedTuple):
    """`latest` has only the latest night of each cell that has a longer history."""

    latest: Inputs
    histories: list[CellHistory]
    trends: list[Trend]


def read_nights(paths: Iterable[Path]) -> Nights:
    inputs, builder = Inputs(), HistoryBuilder()
    recent: dict[GridCell, dict[str, list[RunFile]]] = defaultdict(dict)
    for item in each_input(paths, inputs.remarks):
        if isinstance(item, Benchmark):
            inputs.benchmarks.append(item)
        elif is_night(item.run):
            builder.add(item.run)
            cell = cell_of(item.run)
            recent[cell].setdefault(item.run.started, []).append(item)
            if builder.count(cell) > _SHOWN_IN_FULL:
                recent[cell] = dict([max(recent[cell].items(), key=lambda night: night[0])])
        else:
            inputs.found.append(item)
    inputs.found += [
        item for nights in recent.values() for same in nights.values() for item in same
    ]
    trends = benchmark_trends(inputs.benchmarks)
    inputs.benchmarks = _without_older(inputs.benchmarks)
    return Nights(inputs, builder.histories(), trends)


def _without_older(benchmarks: list[Benchmark]) -> list[Benchmark]:
    dates: dict[GridCell, set[str]] = defaultdict(set)
    for benchmark in benchmarks:
        dates[benchmark_cell(benchmark)].add(benchmark.started)
    latest = {cell: max(each) for cell, each in dates.items() if len(each) > _SHOWN_IN_FULL}
    return [b for b in benchmarks if latest.get(benchmark_cell(b), b.started) == b.started]
