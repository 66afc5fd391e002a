"""Runs one check on every kind of dataset: readers, input datasets, `source=` and the legacy op."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pytest
import tensorflow as tf
from nvidia.dali import Pipeline

from dalitf_conformance.support.arrays import Array, Batch
from dalitf_conformance.support.bridge import Bridge, Dataset
from dalitf_conformance.support.delivery import dtypes_of
from dalitf_conformance.support.executors import Executor
from dalitf_conformance.support.feeds import Feed, legacy_iterator
from dalitf_conformance.support.marks import cases
from dalitf_conformance.support.oracles import cycled, standalone

DATASET_KINDS = ("reader", "input", "batched_input", "source")
KINDS = (*DATASET_KINDS, "legacy_op")

every_kind: pytest.MarkDecorator = cases("kind", KINDS)
every_dataset_kind: pytest.MarkDecorator = cases("kind", DATASET_KINDS)
# A batched source differs from the others only in how its data enters the pipeline.
every_way_in: pytest.MarkDecorator = cases("kind", (*KINDS, "batched_source"))


@dataclass(frozen=True)
class KindCase:
    """A pipeline that gets each array of `samples`, repeated without end, in the way of `kind`.

    `graph` takes a node for each array and returns the outputs. Without it, the nodes are the
    outputs, and on a GPU the external sources alternate between the GPU and the CPU.
    """

    bridge: Bridge
    kind: str
    samples: Sequence[Array]
    graph: Callable[..., Any] | None = None
    batch_size: int = 2
    executor: Executor = field(default_factory=Executor)

    def pipeline(self, **options: Any) -> Pipeline:
        def outputs() -> Any:
            if self.graph:
                return self.graph(*self._feed.nodes())
            devices = (self.bridge.device.kind, "cpu")
            return [self._feed.node(n, devices[n % 2]) for n in range(len(self.samples))]

        options = {"batch_size": self.batch_size, **self.executor.pipeline_options, **options}
        return self.bridge.pipeline(outputs, **options)

    def dataset(
        self, dtypes: Any = None, shapes: Any = None, of: Pipeline | None = None, **options: Any
    ) -> Dataset:
        """The subject's dataset `of` a pipeline, by default a new one with the samples' types.

        For the legacy op it is an iterable, each of whose iterators runs a new op.
        """
        pipeline, dtypes = of or self.pipeline(), dtypes or dtypes_of(self.samples)
        options = {"batch_size": self.batch_size, **options}
        if self.kind == "legacy_op":
            options = {**self.executor.legacy_options, **options}
            return _LegacyOp(self.bridge, pipeline, tf.nest.flatten(dtypes), shapes, options)
        options = {"dtypes": dtypes, "shapes": shapes, **self.executor.dataset_options, **options}
        return self._feed.dataset_of(self.bridge, pipeline, **options)

    def batches(self, steps: int) -> list[Batch]:
        """The expected batches: from NumPy, or with a `graph` from standalone DALI."""
        if not self.graph:
            return cycled(*self.samples, batch_size=self.batch_size, steps=steps)
        twin = replace(self, kind=self.kind.replace("input", "source"), executor=Executor())
        return standalone(twin.pipeline(), steps)

    @property
    def _feed(self) -> Feed:
        return Feed(self.kind, self.samples, batch_size=self.batch_size)


@dataclass(frozen=True)
class _LegacyOp:
    bridge: Bridge
    pipeline: Pipeline
    dtypes: Sequence[Any]
    shapes: Sequence[Any] | None
    options: dict[str, Any]

    def __iter__(self) -> Iterator[Any]:
        # The op takes no unknown extents, and `()` is its way to declare no shape.
        declared = self.shapes or [None] * len(self.dtypes)
        shapes = [() if shape is None or None in shape else shape for shape in declared]
        return legacy_iterator(self.bridge, self.pipeline, self.dtypes, shapes, **self.options)


def first_rows(sample: Any) -> Any:
    """A `graph` whose output shape varies: `sample[0, 0]` says how many more rows to keep."""
    return sample[1:][: sample[0, 0]]


def with_row_counts(samples: Array, counts: Sequence[int]) -> Array:
    """Puts a row before each sample, so that `first_rows` gives `samples[n, : counts[n]]`."""
    headers = np.zeros_like(samples[: len(counts), :1]) + np.reshape(counts, (-1, 1, 1))
    return np.concatenate([headers, samples[: len(counts)]], axis=1).astype(samples.dtype)
