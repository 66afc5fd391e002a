"""Saves and restores iterators, and compares the batches that follow."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from dalitf_conformance.support.arrays import Batch
from dalitf_conformance.support.bridge import Bridge, Dataset
from dalitf_conformance.support.expect import expect_batches, refused_or_right
from dalitf_harness import context


def save(iterator: Iterator[Any], folder: Path) -> str:
    """The prefix of a new checkpoint in `folder`."""
    prefix = Path(tempfile.mkdtemp(dir=folder)) / "checkpoint"
    return str(tf.train.Checkpoint(iterator=iterator).write(str(prefix)))


def restore(iterator: Iterator[Any], prefix: str) -> None:
    tf.train.Checkpoint(iterator=iterator).read(prefix).assert_consumed()


def advanced(bridge: Bridge, dataset: Dataset, steps: int) -> Iterator[Any]:
    """A new iterator that has yielded `steps` batches."""
    iterator = bridge.iterate(dataset)
    bridge.step(iterator, steps)
    return iterator


def expect_next(
    bridge: Bridge, iterator: Iterator[Any], expected: Sequence[Batch], what: str
) -> None:
    expect_batches(bridge.step(iterator, len(expected)), expected, what)


def expect_resumption(
    bridge: Bridge, dataset: Dataset, expected: Sequence[Batch], step: int, folder: Path
) -> None:
    """Saved at `step`, the iterator and a restored one both yield the rest of `expected`."""
    first = advanced(bridge, dataset, step)
    prefix = save(first, folder)
    expect_next(bridge, first, expected[step:], f"after saving at step {step}")
    second = bridge.iterate(dataset)
    restore(second, prefix)
    expect_next(bridge, second, expected[step:], f"restored to step {step}")


def expect_refusal_or_resumption(
    bridge: Bridge, dataset: Dataset, expected: Sequence[Batch], step: int, folder: Path
) -> None:
    """An accepted save must restore. A user would see a refused restore only after a crash."""
    first, prefix = advanced(bridge, dataset, step), None
    with refused_or_right():
        prefix = save(first, folder)
    expect_next(bridge, first, expected[step:], f"after an attempt to save at step {step}")
    if prefix:
        context.note(f"Restoring a checkpoint whose save at step {step} was accepted")
        second = bridge.iterate(dataset)
        restore(second, prefix)
        expect_next(bridge, second, expected[step:], f"restored to step {step}")


def expect_unmoved_or_restored(
    bridge: Bridge,
    iterator: Iterator[Any],
    prefix: str,
    expected: Sequence[Batch],
    position: int,
    saved_at: int,
) -> None:
    what = f"after a refused restore at step {position}"
    with refused_or_right():
        restore(iterator, prefix)
        position, what = saved_at, f"after an accepted restore to step {saved_at}"
    expect_next(bridge, iterator, expected[position:], what)
