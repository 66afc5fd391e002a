"""A workload's figures, as lines for a terminal."""

from collections.abc import Iterator

from dalitf_reports.benchmark import Timing, Workload
from dalitf_reports.plots import duration


def lines_of(workload: Workload) -> Iterator[str]:
    yield f"{workload.name}: {workload.description}; {workload.batches_per_round} batches a round"
    width = max((len(timing.name) for timing in workload.timings), default=0)
    for timing in workload.timings:
        spread = f"{duration(min(timing.rounds))} to {duration(max(timing.rounds))}"
        yield f"  {timing.role:9}{timing.name:{width}} {duration(timing.median):>9}  ({spread})"
    if subject := workload.timing("subject"):
        for other in workload.timings:
            if other is not subject:
                yield f"  subject / {other.role}: {_ratio(subject, other)}"
    yield from (f"  {line}" for line in workload.note.splitlines())


def _ratio(subject: Timing, other: Timing) -> str:
    by_round = [ours / theirs for ours, theirs in zip(subject.rounds, other.rounds, strict=True)]
    return f"{subject.median / other.median:.2f} ({min(by_round):.2f} to {max(by_round):.2f})"
