"""The order in which a program's iterators start, step and are dropped."""

from dataclasses import dataclass
from itertools import groupby
from random import Random
from typing import Literal

from dalitf_conformance.areas.programs.space import Program

# Enough to see the end of a finite feed twice.
STEPS = 8


@dataclass(frozen=True)
class Action:
    kind: Literal["start", "step", "drop"]
    iterator: int
    steps: int = 0


def schedule(program: Program) -> list[Action]:
    if program.has("epochs") and program.one("epochs").name == "iterators":
        return _in_turn(STEPS, STEPS, STEPS)
    random = Random(program.seed)
    few = random.randint(1, 3)
    return {
        "one": _in_turn(STEPS),
        "in_turn": _in_turn(STEPS, STEPS),
        "abandoned": _in_turn(few - 1, STEPS),
        "two_live": _interleaved(random, STEPS, STEPS // 2),
        "three_live": _interleaved(random, STEPS // 2, STEPS, few),
    }[program.one("schedule").name]


def _in_turn(*steps: int) -> list[Action]:
    return [
        action
        for n, count in enumerate(steps)
        for action in (Action("start", n), Action("step", n, count), Action("drop", n))
    ]


def _interleaved(random: Random, *steps: int) -> list[Action]:
    """Each iterator starts before any is dropped, and is dropped after its last step."""
    turns = [n for n, count in enumerate(steps) for _ in range(count - 1)]
    starts = list(range(len(steps)))
    turns += starts
    random.shuffle(turns)
    turns += random.sample(starts, len(starts))
    actions = []
    for n, run in groupby(turns):
        count = len(list(run))
        if n in starts:
            starts.remove(n)
            actions.append(Action("start", n))
            count -= 1
        if count:
            actions.append(Action("step", n, count))
    for n in range(len(steps)):
        last = max(index for index, action in enumerate(actions) if action.iterator == n)
        actions.insert(last + 1, Action("drop", n))
    return actions
