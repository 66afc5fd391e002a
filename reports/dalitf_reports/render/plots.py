"""A benchmark's figures, laid out for a plot or a table."""

from typing import NamedTuple

from dalitf_reports.model.benchmark import Benchmark, Timing, Workload
from dalitf_reports.text import first_line

_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_FASTER_THAN_FLOOR = (
    "A plugin is faster than the floor here. The floor is not a limit: it calls DALI from Python, "
    "which has a cost for each batch, and a plugin calls DALI from C++. "
    "A small difference can also be noise."
)


class Bar(NamedTuple):
    """`length` and `dots` are the median and the rounds, in percent of an axis from zero."""

    name: str
    role: str
    median: str
    spread: str
    ratio: str
    length: float
    dots: list[float]


class Plot(NamedTuple):
    name: str
    description: str
    note: str
    axis_end: str
    bars: list[Bar]


def title_of(benchmark: Benchmark) -> str:
    environment = benchmark.environment
    on_gpu = benchmark.device == "gpu" and environment.gpus
    hardware = environment.gpus[0].name if on_gpu else environment.cpu
    return first_line(
        f"{environment.plugin.name}, TensorFlow {environment.tensorflow}, "
        f"DALI {environment.dali}, {benchmark.device}" + (f" ({hardware})" if hardware else "")
    )


def plots_of(benchmark: Benchmark) -> list[Plot]:
    return [_plot(workload) for workload in benchmark.workloads]


def duration(seconds: float) -> str:
    scale, unit = next((pair for pair in _UNITS if seconds >= pair[0] * 0.9995), _UNITS[-1])
    return f"{seconds / scale:.3g} {unit}"


def _plot(workload: Workload) -> Plot:
    end = max((max(timing.rounds) for timing in workload.timings), default=0.0)
    base = workload.timing("baseline") or workload.timing("floor")
    bars = [_bar(timing, base, end) for timing in workload.timings]
    floor = workload.timing("floor")
    beats_floor = floor and any(timing.median < floor.median for timing in workload.timings)
    note = f"{workload.note} {_FASTER_THAN_FLOOR if beats_floor else ''}".strip()
    return Plot(first_line(workload.name), workload.description, note, duration(end), bars)


def _bar(timing: Timing, base: Timing | None, end: float) -> Bar:
    return Bar(
        name=first_line(timing.name, 60),
        role=timing.role,
        median=duration(timing.median),
        spread=f"{duration(min(timing.rounds))} to {duration(max(timing.rounds))}",
        ratio=f"{timing.median / base.median:.2f}\N{MULTIPLICATION SIGN}" if base else "",
        length=round(100 * timing.median / end, 2),
        dots=[round(100 * seconds / end, 2) for seconds in timing.rounds],
    )
