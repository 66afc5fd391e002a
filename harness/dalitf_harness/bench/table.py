"""A workload's figures, as lines for a terminal."""

from collections.abc import Iterator, Sequence

from dalitf_harness.workloads.tasks import STEP_WITHOUT_STRATEGY
from dalitf_reports.model.benchmark import Timing, Workload
from dalitf_reports.render.plots import duration
from dalitf_reports.render.terminal import table_lines


def lines_of(workload: Workload) -> Iterator[str]:
    yield f"{workload.name}: {workload.description}; {workload.batches_per_round} batches a round"
    rows = [
        (
            timing.role,
            timing.name,
            duration(timing.median),
            f"({duration(min(timing.rounds))} to {duration(max(timing.rounds))})",
        )
        for timing in workload.timings
    ]
    yield from (f"  {line}" for line in table_lines(rows, right_aligned=[2]))
    if subject := workload.timing("subject"):
        for other in workload.timings:
            if other is not subject:
                yield f"  subject / {other.role}: {_ratio(subject, other)}"
    yield from (f"  {line}" for line in workload.note.splitlines())


def strategy_line(workloads: Sequence[Workload]) -> str:
    """The subject's last workload against its step without a strategy, if both were timed."""
    subjects = {workload.name: workload.timing("subject") for workload in workloads}
    distributed, plain = subjects[workloads[-1].name], subjects.get(STEP_WITHOUT_STRATEGY.name)
    if not (distributed and plain):
        return ""
    return f"  subject / subject in {STEP_WITHOUT_STRATEGY.name}: {_ratio(distributed, plain)}"


def _ratio(subject: Timing, other: Timing) -> str:
    by_round = [ours / theirs for ours, theirs in zip(subject.rounds, other.rounds, strict=True)]
    return f"{subject.median / other.median:.2f} ({min(by_round):.2f} to {max(by_round):.2f})"
