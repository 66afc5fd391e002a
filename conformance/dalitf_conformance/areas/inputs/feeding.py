"""Input datasets, pipelines that pass them through, and the batches that should come out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import fn

from dalitf_conformance.support.arrays import Array, Batch
from dalitf_conformance.support.bridge import Bridge, Dataset
from dalitf_conformance.support.executors import Executor
from dalitf_conformance.support.expect import expect_batches

MODES = ("sample", "batch")


def listed(elements: Sequence[Array]) -> Dataset:
    """A dataset of the arrays, whose shapes may differ. It costs a fraction of a generator."""
    return tf.data.experimental.from_list(list(elements))


def split(samples: Array, batch_size: int) -> list[Array]:
    """Batches of the samples, of which the last may be short."""
    return [samples[start : start + batch_size] for start in range(0, len(samples), batch_size)]


def whole_batches(*inputs: Array, batch_size: int) -> list[Batch]:
    """What per-sample inputs give: they end with the shortest, and drop a short batch."""
    count = min(map(len, inputs)) // batch_size * batch_size
    return list(zip(*(split(samples[:count], batch_size) for samples in inputs), strict=True))


def by_sample(bridge: Bridge, samples: Array) -> Dataset:
    return bridge.feed(tf.data.Dataset.from_tensor_slices(samples))


def by_batch(bridge: Bridge, samples: Array, batch_size: int) -> Any:
    batches = tf.data.Dataset.from_tensor_slices(samples).batch(batch_size)
    return bridge.api.experimental.Input(bridge.feed(batches), batch=True)


def as_input(bridge: Bridge, mode: str, samples: Array, batch_size: int) -> Any:
    return by_batch(bridge, samples, batch_size) if mode == "batch" else by_sample(bridge, samples)


def echo(
    bridge: Bridge,
    inputs: Mapping[str, Any],
    dtypes: Sequence[Any],
    batch_size: int,
    *,
    node: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
) -> Dataset:
    """A dataset whose outputs are its inputs. `node` has the external sources' options."""
    executor = executor or Executor()
    node = {"device": bridge.device.kind, **(node or {})}
    pipeline = bridge.pipeline(
        lambda: [fn.external_source(name=name, **node) for name in inputs],
        batch_size,
        **executor.pipeline_options,
    )
    options = executor.dataset_options
    return bridge.dataset(pipeline, tuple(map(tf.as_dtype, dtypes)), inputs=inputs, **options)


def expect_all(bridge: Bridge, dataset: Dataset, expected: Sequence[Batch], what: str = "") -> None:
    """These batches, and then the end."""
    expect_batches(bridge.take(dataset, len(expected) + 1), expected, what)


def expect_echo(
    bridge: Bridge, mode: str, samples: Array, batch_size: int, what: str = "", **options: Any
) -> None:
    """One input, fed in that mode, comes out whole."""
    inputs = {"x": as_input(bridge, mode, samples, batch_size)}
    dataset = echo(bridge, inputs, [samples.dtype], batch_size, **options)
    if mode == "batch":
        expected: list[Batch] = [(batch,) for batch in split(samples, batch_size)]
    else:
        expected = whole_batches(samples, batch_size=batch_size)
    expect_all(bridge, dataset, expected, what)


def expect_error_after(bridge: Bridge, dataset: Dataset, good: Sequence[Batch], what: str) -> None:
    """An error comes, and only `good` batches before it. Prefetching may bring it forward."""
    arrived: list[Batch] = []
    with_error = False
    try:
        for batch in _one_by_one(bridge, dataset, len(good) + 1):
            arrived.append(batch)
    except tf.errors.OpError:
        with_error = True
    if len(arrived) > len(good):
        raise AssertionError(f"{what}: expected an error, got the batch {arrived[-1]!r}")
    expect_batches(arrived, good[: len(arrived)], what)
    assert with_error, f"{what}: expected an error, got the end of the data"


def padded(samples: Sequence[Array]) -> Array:
    """The samples as one array, each filled with zeros to the largest extents."""
    extents = np.max([sample.shape for sample in samples], axis=0)
    return np.stack([np.pad(s, [(0, gap) for gap in extents - s.shape]) for s in samples])


def _one_by_one(bridge: Bridge, dataset: Dataset, steps: int) -> Iterator[Batch]:
    iterator = bridge.iterate(dataset)
    for _ in range(steps):
        yield from bridge.step(iterator, 1)
