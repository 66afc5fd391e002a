"""Sends the same samples through each kind of dataset, so that one check can cover all kinds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import Pipeline, fn

from dalitf_conformance.support.arrays import Array
from dalitf_conformance.support.bridge import CPU, Bridge, Dataset
from dalitf_conformance.support.data import read
from dalitf_conformance.support.delivery import Samples, dtypes_of
from dalitf_conformance.support.inputs import as_input
from dalitf_conformance.support.oracles import cycled

EXTERNAL = ("input", "source")
# Both in one pipeline, for checks that are too costly to run once for each. It needs two outputs.
BOTH = "input_and_source"


@dataclass(frozen=True)
class Feed:
    """The samples of each output, and how they enter the pipeline.

    `kind` is `reader`, `input` (an input dataset), `source` (a `source=`), `input_and_source`
    (the outputs alternate), or `legacy_op` (readers, under the legacy op). With `epochs`, inputs
    and sources end after that many passes over the samples. The kinds `batched_input` and
    `batched_source` deliver `batch_size` samples at a time.
    """

    kind: str
    outputs: Sequence[Samples]
    epochs: int | None = None
    batch_size: int = 1

    def nodes(self, device: str = "cpu") -> list[Any]:
        """A DALI node for each output. `device` is that of the external sources."""
        return [self.node(number, device) for number in range(len(self.outputs))]

    def node(self, number: int, device: str) -> Any:
        kind, samples = self._kind_of(number), self.outputs[number]
        if kind.endswith("input"):
            return fn.external_source(name=f"input_{number}", device=device)
        if kind == "source":
            arrays = [np.asarray(sample) for sample in samples] * (self.epochs or 1)
            return fn.external_source(arrays, batch=False, cycle=not self.epochs, device=device)
        if kind == "batched_source":
            return fn.external_source(lambda step: self._batch(samples, step), device=device)
        return read(samples)

    def pipeline(self, bridge: Bridge, batch_size: int, **options: Any) -> Pipeline:
        return bridge.pipeline(lambda: self.nodes(bridge.device.kind), batch_size, **options)

    def dataset(self, bridge: Bridge, batch_size: int, **options: Any) -> Dataset:
        """The subject's dataset of the samples, with their shapes declared."""
        options = {"shapes": self._shapes(batch_size), **options}
        return self.dataset_of(bridge, self.pipeline(bridge, batch_size), **options)

    def dataset_of(self, bridge: Bridge, pipeline: Pipeline, **options: Any) -> Dataset:
        """The subject's dataset of a pipeline that uses all `nodes`."""
        if self.kind not in ("reader", "legacy_op"):
            options["inputs"] = {
                f"input_{number}": self._input(bridge, samples)
                for number, samples in enumerate(self.outputs)
                if self._kind_of(number).endswith("input")
            }
        return bridge.dataset(pipeline, **{"dtypes": dtypes_of(self.outputs), **options})

    def iterator(self, bridge: Bridge, pipeline: Pipeline, **options: Any) -> Iterator[Any]:
        """The elements of `dataset_of`, or the results of the legacy op."""
        if self.kind != "legacy_op":
            return bridge.iterate(self.dataset_of(bridge, pipeline, **options))
        declared = {
            "dtypes": dtypes_of(self.outputs),
            "shapes": self._shapes(pipeline.max_batch_size),
        }
        return legacy_iterator(bridge, pipeline, **{**declared, **options})

    def _kind_of(self, number: int) -> str:
        return EXTERNAL[number % 2] if self.kind == BOTH else self.kind

    def _shapes(self, batch_size: int) -> tuple[tuple[int, ...], ...]:
        return tuple((batch_size, *samples[0].shape) for samples in self.outputs)

    def _batch(self, samples: Samples, step: int) -> Array:
        if self.epochs and (step + 1) * self.batch_size > self.epochs * len(samples):
            raise StopIteration
        return cycled(samples, batch_size=self.batch_size, steps=1, first_step=step)[0][0]

    def _input(self, bridge: Bridge, samples: Samples) -> Any:
        with tf.device(CPU.name):
            repeated = tf.data.Dataset.from_tensor_slices(np.asarray(samples)).repeat(self.epochs)
        mode = "batch" if self.kind == "batched_input" else "sample"
        return as_input(bridge, mode, repeated, self.batch_size)


def legacy_iterator(
    bridge: Bridge, pipeline: Pipeline, dtypes: Sequence[Any], shapes: Sequence[Any], **options: Any
) -> Iterator[Any]:
    """Runs the legacy op for each element.

    The op is in its own function, because eager mode shares one op among equal pipelines.
    """
    options = {"device_id": bridge.device.id, **options}

    def fetch() -> Any:
        op = bridge.api.DALIIterator()
        with bridge.scope():
            return tuple(op(pipeline=pipeline, shapes=list(shapes), dtypes=list(dtypes), **options))

    return iter(tf.function(fetch, autograph=False), None)
