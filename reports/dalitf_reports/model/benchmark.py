"""The contents of `bench.json`: timings of a subject, a baseline, and DALI alone."""

from statistics import median
from typing import Annotated, Literal

from msgspec import Meta, Struct

from dalitf_reports.model.results import Environment, Plugin

BENCH_FORMAT = 1

Role = Literal["subject", "baseline", "floor"]
Seconds = Annotated[float, Meta(ge=1e-12, le=1e6)]


class Timing(Struct, frozen=True, kw_only=True):
    """One candidate on one workload. The `floor` is the same pipeline in DALI alone.

    `rounds` holds the seconds per batch of each round; the candidates' rounds are interleaved.
    """

    role: Role
    name: str
    rounds: Annotated[tuple[Seconds, ...], Meta(min_length=1)]

    @property
    def median(self) -> float:
        return median(self.rounds)


class Workload(Struct, frozen=True, kw_only=True):
    """`note` says why a candidate has no timing, if one is missing."""

    name: str
    description: str = ""
    batches_per_round: int = 0
    timings: tuple[Timing, ...]
    note: str = ""

    def timing(self, role: Role) -> Timing | None:
        return next((timing for timing in self.timings if timing.role == role), None)


class Benchmark(Struct, frozen=True, kw_only=True):
    """`environment` is the subject's, and `baseline` the plugin that it was timed against."""

    bench_version: int
    device: Literal["cpu", "gpu"]
    started: str = ""
    environment: Environment
    baseline: Plugin | None = None
    workloads: tuple[Workload, ...]
