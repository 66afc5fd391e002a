"""A restored iterator continues with the batches that followed the save."""

from dataclasses import replace
from pathlib import Path

import tensorflow as tf
from hypothesis import strategies as st

from dalitf_conformance.areas.checkpoint.cases import GRAPHS, CheckpointCase
from dalitf_conformance.areas.checkpoint.saving import (
    advanced,
    expect_next,
    expect_resumption,
    restore,
    save,
)
from dalitf_conformance.support.all_types import AllTypesCase
from dalitf_conformance.support.arrays import Batch, numbered
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.data import read
from dalitf_conformance.support.executors import Executor
from dalitf_conformance.support.expect import refused, refused_or_right
from dalitf_conformance.support.marks import cases, requirement
from dalitf_conformance.support.oracles import cycled
from dalitf_conformance.support.properties import ForAll
from dalitf_harness import context

CASES = st.builds(
    CheckpointCase,
    graph=st.sampled_from(["two_readers", "shuffled", "reshuffled", "sharded", "padded", "random"]),
    samples=st.sampled_from([3, 4, 10, 12]),
    batch_size=st.integers(1, 14),
    depth=st.integers(1, 8),
    dynamic=st.booleans(),
)


@requirement("CKPT-001")
@cases("graph", GRAPHS)
def test_same_iterator(cpu_bridge: Bridge, folder: Path, graph: str) -> None:
    case = CheckpointCase(graph)
    expected = case.batches(cpu_bridge, 10)
    iterator = advanced(cpu_bridge, case.dataset(cpu_bridge), 2)
    prefix = save(iterator, folder)
    expect_next(cpu_bridge, iterator, expected[2:], "after saving at step 2")
    restore(iterator, prefix)
    expect_next(cpu_bridge, iterator, expected[2:], "rewound to step 2")


@requirement("CKPT-001")
def test_restored_again_and_again(cpu_bridge: Bridge, folder: Path) -> None:
    case = CheckpointCase()
    expected = case.batches(cpu_bridge, 8)
    iterator = advanced(cpu_bridge, case.dataset(cpu_bridge), 3)
    prefix = save(iterator, folder)
    for count in range(20):
        restore(iterator, prefix)
        expect_next(cpu_bridge, iterator, expected[3 : 4 + count % 5], f"restore {count}")


@requirement("CKPT-002")
@cases("graph", ["shuffled", "sharded", "padded"])
def test_every_step_of_an_epoch(cpu_bridge: Bridge, folder: Path, graph: str) -> None:
    """Each checkpoint is taken from an iterator that was restored from the previous one."""
    case = CheckpointCase(graph, samples=12)
    expected = case.batches(cpu_bridge, 12)
    iterator = cpu_bridge.iterate(case.dataset(cpu_bridge))
    for step in range(6):
        prefix = save(iterator, folder)
        iterator = cpu_bridge.iterate(case.dataset(cpu_bridge))
        restore(iterator, prefix)
        expect_next(cpu_bridge, iterator, [expected[step]], f"restored to step {step}")
    expect_next(cpu_bridge, iterator, expected[6:], "from step 6, after six restores")


@requirement("CKPT-002")
@cases("executor", ["dynamic", "pipelined"])
def test_queue_depths(cpu_bridge: Bridge, folder: Path, executor: str) -> None:
    """Prefetched batches are not consumed yet, so a restored iterator must yield them."""
    case = CheckpointCase(dynamic=executor == "dynamic")
    expected = case.batches(cpu_bridge, 24)
    for depth in (1, 3, 5, 16):
        context.note(f"prefetch_queue_depth={depth}")
        dataset = replace(case, depth=depth).dataset(cpu_bridge)
        expect_resumption(cpu_bridge, dataset, expected, 4, folder)


@requirement("CKPT-002")
@cases("executor", ["dynamic", "pipelined"])
def test_every_type_restored_twice(cpu_bridge: Bridge, folder: Path, executor: str) -> None:
    """Restores into a used iterator, with declared shapes, at step 0 and at later steps."""

    def row(*, depth: int, batch_size: int, declared: str, step: int) -> tuple[AllTypesCase, int]:
        chosen = Executor(executor, depth)
        return AllTypesCase("reader", chosen, batch_size, declared, step + depth + 2), step

    rows = {
        "dynamic": (
            row(depth=1, batch_size=66, declared="partial", step=1),
            row(depth=17, batch_size=1, declared="squeezed", step=0),
        ),
        "pipelined": (
            row(depth=9, batch_size=2, declared="squeezed", step=9),
            row(depth=3, batch_size=7, declared="full", step=0),
        ),
    }
    for case, step in rows[executor]:
        context.note(what := f"{case}, saved at step {step}")
        dataset, expected = case.dataset(cpu_bridge, enable_checkpointing=True), case.batches()
        iterator = advanced(cpu_bridge, dataset, step)
        prefix = save(iterator, folder)
        expect_next(cpu_bridge, iterator, expected[step : step + 2], what)
        for count in (1, 2):
            restore(iterator, prefix)
            expect_next(cpu_bridge, iterator, expected[step:], f"{what}: restore {count}")


@requirement("CKPT-002")
def test_late_step(cpu_bridge: Bridge, folder: Path) -> None:
    dataset = CheckpointCase("ordered", samples=13, batch_size=1).dataset(cpu_bridge).skip(3900)
    expected = cycled(numbered(13), batch_size=1, steps=440, first_step=3900)
    expect_resumption(cpu_bridge, dataset, expected, 303, folder)


@requirement("CKPT-002")
def test_large_batch(cpu_bridge: Bridge, folder: Path) -> None:
    case = CheckpointCase("random", batch_size=1025)
    expected = case.batches(cpu_bridge, 4)
    expect_resumption(cpu_bridge, case.dataset(cpu_bridge), expected, 2, folder)


@requirement("CKPT-002")
def test_batch_size_of_the_dataset(cpu_bridge: Bridge, folder: Path) -> None:
    """It overrides the pipeline's, also in a pipeline that a restore builds again."""
    dataset = CheckpointCase("ordered", batch_size=2).dataset(cpu_bridge, batch_size=7)
    expected = CheckpointCase("ordered", batch_size=7).batches(cpu_bridge, 6)
    expect_resumption(cpu_bridge, dataset, expected, 2, folder)


@requirement("CKPT-002")
def test_restored_with_other_settings(cpu_bridge: Bridge, folder: Path) -> None:
    """A job that resumes on another host may have other queues and threads."""
    for saved, restored in ((1, 6), (6, 1)):
        case = CheckpointCase(depth=saved)
        prefix = save(advanced(cpu_bridge, case.dataset(cpu_bridge), 4), folder)
        dataset = replace(case, depth=restored).dataset(cpu_bridge, num_threads=restored)
        iterator = cpu_bridge.iterate(dataset)
        restore(iterator, prefix)
        what = f"saved at depth {saved}, restored at depth {restored}"
        expect_next(cpu_bridge, iterator, case.batches(cpu_bridge, 12)[4:], what)


@requirement("CKPT-002")
def test_after_a_failed_batch(cpu_bridge: Bridge, folder: Path) -> None:
    """A plugin may refuse to continue after the error. If it continues, the position is exact."""
    samples = numbered(10, [1])
    uneven = [*samples[:2], samples[2].repeat(2), *samples[3:]]
    pipeline = cpu_bridge.pipeline(lambda: read(uneven), 2, enable_checkpointing=True)
    dataset = cpu_bridge.dataset(pipeline, tf.int64)
    first = advanced(cpu_bridge, dataset, 1)
    with refused("a batch of samples of two sizes"):
        cpu_bridge.step(first, 1)
    with refused_or_right():
        second = cpu_bridge.iterate(dataset)
        restore(second, save(first, folder))
        expected = cycled(samples, batch_size=2, steps=3, first_step=2)
        expect_next(cpu_bridge, second, expected, "restored to after the error")


@requirement("CKPT-002")
def test_any_pipeline_and_step(cpu_bridge: Bridge, folder: Path, for_all: ForAll) -> None:
    def holds(drawn: tuple[CheckpointCase, int]) -> None:
        case, step = drawn
        expected = case.batches(cpu_bridge, step + case.depth + 4)
        expect_resumption(cpu_bridge, case.dataset(cpu_bridge), expected, step, folder)

    for_all(st.tuples(CASES, st.integers(0, 20)), holds, examples=20)


def _resume(
    bridge: Bridge, runs: list[tuple[CheckpointCase, str, list[Batch]]], folder: Path
) -> list[str]:
    """Restores each run, compares its batches, and saves it again."""
    prefixes = []
    for case, prefix, expected in runs:
        iterator = bridge.iterate(case.dataset(bridge))
        restore(iterator, prefix)
        expect_next(bridge, iterator, expected, f"{case.graph}, restored in another process")
        prefixes.append(save(iterator, folder))
    return prefixes


@requirement("CKPT-003")
def test_to_another_process_and_back(cpu_bridge: Bridge, folder: Path) -> None:
    there, back = [], []
    for step, graph in enumerate(["two_readers", "shuffled", "sharded", "random", "augmented"], 2):
        case = CheckpointCase(graph)
        expected = case.batches(cpu_bridge, step + 10)
        prefix = save(advanced(cpu_bridge, case.dataset(cpu_bridge), step), folder)
        there.append((case, prefix, expected[step:-5]))
        back.append((case, expected[-5:]))
    prefixes = cpu_bridge.in_new_process(_resume, there, folder)
    for (case, expected), prefix in zip(back, prefixes, strict=True):
        iterator = cpu_bridge.iterate(case.dataset(cpu_bridge))
        restore(iterator, prefix)
        expect_next(cpu_bridge, iterator, expected, f"{case.graph}, saved in another process")


@requirement("CKPT-003")
def test_without_a_seed(cpu_bridge: Bridge, folder: Path) -> None:
    """Without a seed, a plugin cannot restore by running again from the start."""
    runs = []
    for graph in ("shuffled", "random"):
        case = CheckpointCase(graph, seed=None)
        iterator = advanced(cpu_bridge, case.dataset(cpu_bridge), 5)
        runs.append((case, save(iterator, folder), cpu_bridge.step(iterator, 8)))
    cpu_bridge.in_new_process(_resume, runs, folder)
