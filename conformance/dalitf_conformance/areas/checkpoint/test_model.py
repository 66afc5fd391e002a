"""Any sequence of operations on several iterators, compared with a model of positions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from dalitf_conformance.areas.checkpoint.cases import CheckpointCase
from dalitf_conformance.areas.checkpoint.saving import restore, save
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.expect import expect_batches
from dalitf_conformance.support.marks import requirement
from dalitf_conformance.support.properties import ForAll
from dalitf_harness import context

LENGTH = 24


@dataclass(frozen=True)
class Step:
    """`iterator` and `number` count back from the newest iterator and checkpoint, cyclically."""

    verb: str
    iterator: int = 0
    number: int = 0


@dataclass
class Cursor:
    name: str
    iterator: Iterator[Any]
    position: int = 0


class Model:
    """Models each iterator and each checkpoint as a position in standalone DALI's batches."""

    def __init__(self, bridge: Bridge, case: CheckpointCase, folder: Path) -> None:
        self._bridge, self._folder = bridge, folder
        self._dataset = case.dataset(bridge).take(LENGTH)
        self._batches = case.batches(bridge, LENGTH)
        self._cursors: list[Cursor] = []
        self._checkpoints: list[tuple[str, int]] = []
        self._history = [repr(case)]
        self._open()

    def apply(self, step: Step) -> None:
        cursor = self._cursors[~(step.iterator % len(self._cursors))]
        match step.verb:
            case "next":
                self._read(cursor, step.number + 1)
            case "end":
                self._read(cursor, LENGTH - cursor.position + 1)
            case "new":
                self._open()
            case "restore" if self._checkpoints:
                self._restore(cursor, ~step.number % len(self._checkpoints))
            case _:
                self._save(cursor)

    def finish(self) -> None:
        for cursor in self._cursors:
            self._read(cursor, 3)

    def _open(self) -> None:
        name = f"iterator {len(self._cursors)}"
        self._record(f"new {name}")
        self._cursors.append(Cursor(name, self._bridge.iterate(self._dataset)))

    def _read(self, cursor: Cursor, count: int) -> None:
        history = self._record(f"ask {cursor.name} for {count}")
        expected = self._batches[cursor.position : cursor.position + count]
        actual = self._bridge.step(cursor.iterator, count)
        expect_batches(actual, expected, f"{cursor.name}, from step {cursor.position} [{history}]")
        cursor.position += len(expected)

    def _save(self, cursor: Cursor) -> None:
        self._record(f"save {cursor.name} as checkpoint {len(self._checkpoints)}")
        self._checkpoints.append((save(cursor.iterator, self._folder), cursor.position))

    def _restore(self, cursor: Cursor, checkpoint: int) -> None:
        self._record(f"restore checkpoint {checkpoint} into {cursor.name}")
        prefix, cursor.position = self._checkpoints[checkpoint]
        restore(cursor.iterator, prefix)

    def _record(self, event: str) -> str:
        self._history.append(event)
        history = "; ".join(self._history)
        context.note(f"Steps so far: {history}")
        return history


def _on_some_iterator(verb: str, numbers: int = 1) -> st.SearchStrategy[Step]:
    return st.builds(Step, st.just(verb), st.integers(0, 2), st.integers(0, numbers - 1))


STEPS = st.one_of(
    _on_some_iterator("next", 5),
    _on_some_iterator("next", 2),
    _on_some_iterator("save"),
    _on_some_iterator("restore"),
    _on_some_iterator("restore", 4),
    st.just(Step("new")),
    _on_some_iterator("end"),
)
# Lists of lists are long enough for steps to interact, and still shrink to a single step.
SCRIPTS = st.lists(st.lists(STEPS, max_size=6), max_size=6).map(lambda parts: list(chain(*parts)))
CASES = st.builds(
    replace,
    st.sampled_from(
        [
            CheckpointCase("shuffled"),
            CheckpointCase("random"),
            CheckpointCase("padded", batch_size=2),
        ]
    ),
    depth=st.integers(1, 4),
    dynamic=st.booleans(),
)


@requirement("CKPT-004")
def test_any_sequence(cpu_bridge: Bridge, folder: Path, for_all: ForAll) -> None:
    def holds(drawn: tuple[CheckpointCase, list[Step]]) -> None:
        case, script = drawn
        model = Model(cpu_bridge, case, folder)
        for step in script:
            model.apply(step)
        model.finish()

    for_all(st.tuples(CASES, SCRIPTS), holds, examples=20)


@requirement("CKPT-004")
def test_saved_right_after_a_restore(cpu_bridge: Bridge, folder: Path) -> None:
    """A job that is stopped again before its first step does this."""
    model = Model(cpu_bridge, CheckpointCase(), folder)
    for verb in ("next", "save", "new", "restore", "save", "new", "restore"):
        model.apply(Step(verb))
    model.finish()
