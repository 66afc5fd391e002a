"""Checkpoints together with other features of `tf.data` and `tf.train`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_conformance.areas.checkpoint.cases import CheckpointCase
from dalitf_conformance.areas.checkpoint.saving import (
    advanced,
    expect_next,
    expect_resumption,
    restore,
    save,
)
from dalitf_conformance.support.arrays import Batch
from dalitf_conformance.support.bridge import Bridge, Dataset, as_batch
from dalitf_conformance.support.expect import expect_batches, expect_equal
from dalitf_conformance.support.marks import cases, requirement

CASE = CheckpointCase()
TRANSFORMATIONS: dict[str, Callable[[Dataset], Dataset]] = {
    "map": lambda data: data.map(lambda batch: (batch * 2,)),
    "parallel_map": lambda data: data.map(lambda batch: (batch * 2,), num_parallel_calls=3),
    "prefetch": lambda data: data.prefetch(4),
    "unbatch": lambda data: data.unbatch().batch(2),
    "repeat": lambda data: data.take(3).repeat(),
    "concatenate": lambda data: data.take(5).concatenate(data),
    "zip": lambda data: tf.data.Dataset.zip((data, data.skip(2))).map(lambda a, b: (*a, *b)),
}


def _from_arrays(batches: Sequence[Batch]) -> Dataset:
    return tf.data.Dataset.from_tensor_slices(tuple(map(np.stack, zip(*batches, strict=True))))


@requirement("CKPT-005")
@cases("transformation", TRANSFORMATIONS)
def test_under(cpu_bridge: Bridge, folder: Path, transformation: str) -> None:
    transform = TRANSFORMATIONS[transformation]
    expected = cpu_bridge.take(transform(_from_arrays(CASE.batches(cpu_bridge, 16))), 14)
    expect_resumption(cpu_bridge, transform(CASE.dataset(cpu_bridge)), expected, 4, folder)


@requirement("CKPT-006")
def test_manager_with_a_variable_and_two_iterators(cpu_bridge: Bridge, folder: Path) -> None:
    validation = CheckpointCase("ordered", batch_size=4)

    def state() -> Any:
        return tf.train.Checkpoint(
            step=tf.Variable(0, dtype=tf.int64),
            training=cpu_bridge.iterate(CASE.dataset(cpu_bridge)),
            validation=cpu_bridge.iterate(validation.dataset(cpu_bridge)),
        )

    before = state()
    manager = tf.train.CheckpointManager(before, str(folder), max_to_keep=1)
    for _ in range(2):
        before.step.assign_add(len(cpu_bridge.step(before.training, 3)))
        cpu_bridge.step(before.validation, 1)
        manager.save()
    after = state()
    after.restore(manager.latest_checkpoint).assert_consumed()
    expect_equal(int(after.step), 6, "the variable")
    expect_next(cpu_bridge, after.training, CASE.batches(cpu_bridge, 11)[6:], "training")
    expect_next(cpu_bridge, after.validation, validation.batches(cpu_bridge, 7)[2:], "validation")


@requirement("CKPT-006")
def test_restored_on_creation(cpu_bridge: Bridge, folder: Path) -> None:
    dataset = CASE.dataset(cpu_bridge)
    state = tf.train.Checkpoint()
    state.read(save(advanced(cpu_bridge, dataset, 4), folder))
    state.iterator = cpu_bridge.iterate(dataset)
    expect_next(cpu_bridge, state.iterator, CASE.batches(cpu_bridge, 9)[4:], "restored")


@requirement("CKPT-006")
def test_read_by_a_traced_function(cpu_bridge: Bridge, folder: Path) -> None:
    iterator = cpu_bridge.iterate(CASE.dataset(cpu_bridge))
    traced = tf.function(lambda: next(iterator), autograph=False)
    actual = [as_batch(traced()) for _ in range(2)]
    prefix = save(iterator, folder)
    traced()
    restore(iterator, prefix)
    actual += [as_batch(traced()) for _ in range(5)]
    expect_batches(actual, CASE.batches(cpu_bridge, 7), "rewound to step 2")


@requirement("CKPT-006")
def test_saver_of_a_v1_session(cpu_bridge: Bridge, folder: Path) -> None:
    v1 = tf.compat.v1
    with tf.Graph().as_default(), cpu_bridge.scope():
        iterator = v1.data.make_initializable_iterator(CASE.dataset(cpu_bridge))
        batch = iterator.get_next()
        saver = v1.train.Saver([tf.data.experimental.make_saveable_from_iterator(iterator)])
        with v1.Session() as session:
            session.run(iterator.initializer)
            actual = [session.run(batch) for _ in range(4)]
            prefix = saver.save(session, str(folder / "state"), write_meta_graph=False)
        with v1.Session() as session:
            session.run(iterator.initializer)
            saver.restore(session, prefix)
            actual += [session.run(batch) for _ in range(5)]
    expect_batches(actual, CASE.batches(cpu_bridge, 9), "in a second session from step 4")


@requirement("CKPT-006")
def test_iterators_of_one_dataset_in_one_checkpoint(cpu_bridge: Bridge, folder: Path) -> None:
    dataset, positions = CASE.dataset(cpu_bridge), (3, 0, 5)
    before = [advanced(cpu_bridge, dataset, steps) for steps in positions]
    prefix = tf.train.Checkpoint(iterators=before).write(str(folder / "state"))
    after = [cpu_bridge.iterate(dataset) for _ in positions]
    tf.train.Checkpoint(iterators=after).read(prefix).assert_consumed()
    expected = CASE.batches(cpu_bridge, 9)
    for iterator, step in zip(after, positions, strict=True):
        expect_next(cpu_bridge, iterator, expected[step:], f"the iterator saved at step {step}")


@requirement("CKPT-006")
def test_saved_between_traced_and_eager_steps(cpu_bridge: Bridge, folder: Path) -> None:
    """Each of several saves holds all steps before it, however they were taken."""
    dataset = CASE.dataset(cpu_bridge)
    iterator = cpu_bridge.iterate(dataset)
    eager = partial(next, iterator)
    traced = tf.function(lambda: next(iterator), autograph=False)
    prefixes = [save(iterator, folder)]
    for take_step in (traced, traced, eager, traced):
        take_step()
        prefixes.append(save(iterator, folder))
    expected = CASE.batches(cpu_bridge, 7)
    for step, prefix in enumerate(prefixes):
        restored = cpu_bridge.iterate(dataset)
        restore(restored, prefix)
        expect_next(cpu_bridge, restored, expected[step:], f"restored to step {step}")
