"""One workload: the contenders take turns, each in a process that is frozen in between."""

import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

from dalitf_harness.bench import timing
from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_process import CallFailed, ChildProcess
from dalitf_harness.workloads.tasks import Task
from dalitf_reports.model.benchmark import Role, Timing, Workload

T = TypeVar("T")
_TURN_LIMIT = 60.0
_COMPARED = 3
_FEWEST_BATCHES = 10


@dataclass(frozen=True)
class Candidate:
    role: Role
    name: str
    plugin: Settings | None


FLOOR = Candidate("floor", "Pipeline.run()", None)


def time_workload(
    task: Task, plugins: Sequence[Candidate], settings: Settings, rounds: int, seconds: float
) -> Workload:
    """`seconds` is about how long the slowest contender's turn takes."""
    with ExitStack() as stack:
        field = _Field(_TURN_LIMIT + 10 * seconds)
        for contender in (*plugins, FLOOR):
            field.remotes[contender] = stack.enter_context(ChildProcess(settings.timeout_scale))
            field.turn(contender, timing.start, task, settings.device, contender.plugin)
        field.compare("before the rounds")
        field.everyone(timing.seconds_per_batch, _FEWEST_BATCHES)  # Warms pools and kernels.
        paces = field.everyone(timing.seconds_per_batch, _FEWEST_BATCHES).values()
        count = max(_FEWEST_BATCHES, round(seconds / max(paces, default=seconds)))
        laps = [field.everyone(timing.seconds_per_batch, count, first=n) for n in range(rounds)]
        field.compare("after the rounds")
    return Workload(
        name=task.name,
        description=task.description,
        batches_per_round=count,
        timings=tuple(
            Timing(role=each.role, name=each.name, rounds=tuple(lap[each] for lap in laps))
            for each in field.remotes
        ),
        note="\n".join(field.notes),
    )


class _Field:
    """Those still in the race. All take the same number of batches, so they stay comparable."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self.remotes: dict[Candidate, ChildProcess] = {}
        self.notes: list[str] = []

    def turn(self, contender: Candidate, function: Callable[..., T], *args: object) -> T | None:
        remote = self.remotes[contender]
        remote.send_signal(signal.SIGCONT)
        try:
            value = remote.call(function, *args, limit=self._limit)
        except CallFailed as failure:
            self._drop(contender, str(failure))
            return None
        remote.send_signal(signal.SIGSTOP)
        return value

    def everyone(
        self, function: Callable[[int], T], count: int, first: int = 0
    ) -> dict[Candidate, T]:
        order = list(self.remotes)
        first %= max(1, len(order))
        values = {each: self.turn(each, function, count) for each in order[first:] + order[:first]}
        return {each: value for each, value in values.items() if value is not None}

    def compare(self, when: str) -> None:
        seen = self.everyone(timing.fingerprints, _COMPARED)
        expected = seen.get(FLOOR)
        for contender, batches in seen.items():
            if expected is None:
                self._drop(contender, "without DALI alone, its data cannot be verified")
            elif batches != expected:
                got, due = next((a, b) for a, b in zip(batches, expected, strict=True) if a != b)
                self._drop(contender, f"wrong data {when}: {got}, where DALI alone gives {due}")

    def _drop(self, contender: Candidate, reason: str) -> None:
        self.remotes.pop(contender).stop()
        self.notes.append(f"The {contender.role} ({contender.name}) has no timing: {reason}")
