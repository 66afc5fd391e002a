"""How a check uses the subject: it builds pipelines and datasets on a device, and reads them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from nvidia.dali import Pipeline

from dalitf_conformance.support.arrays import Batch
from dalitf_conformance.support.codecs import hide_gpu_codecs
from dalitf_harness import context

T = TypeVar("T")
Dataset = Any
Graph = Callable[[], Any]
SEED = 1234


@dataclass(frozen=True)
class Device:
    """`kind` and `id` identify the device in DALI, and `name` identifies it in TensorFlow."""

    kind: str
    name: str
    id: int | None


CPU = Device("cpu", "/device:CPU:0", None)
GPU = Device("gpu", "/device:GPU:0", 0)


@dataclass(frozen=True)
class Bridge:
    """`api` is the subject's module, with the names of `nvidia.dali.plugin.tf`."""

    api: Any
    device: Device

    def on(self, device: Device) -> "Bridge":
        return replace(self, device=device)

    def scope(self) -> AbstractContextManager[Any]:
        scope: AbstractContextManager[Any] = tf.device(self.device.name)
        return scope

    def pipeline(self, graph: Graph, batch_size: int, **options: Any) -> Pipeline:
        """A new pipeline of what `graph` returns, with its outputs moved to the device."""
        defaults = {"num_threads": 2, "device_id": self.device.id, "seed": SEED}
        pipeline = Pipeline(batch_size=batch_size, **{**defaults, **options})
        with pipeline:
            nodes = graph()
            nodes = nodes if isinstance(nodes, tuple | list) else [nodes]
            pipeline.set_outputs(*(n.gpu() if self.device.kind == "gpu" else n for n in nodes))
        return pipeline

    def dataset(
        self,
        pipeline: Pipeline,
        dtypes: Any,
        shapes: Any = None,
        *,
        inputs: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Dataset:
        """The subject's dataset on the device, with the pipeline's batch size and threads.

        With `inputs`, even empty ones, it is a `DALIDatasetWithInputs`.
        """
        options = {
            "output_dtypes": dtypes,
            "output_shapes": shapes,
            "batch_size": pipeline.max_batch_size,
            "num_threads": pipeline.num_threads,
            "device_id": self.device.id,
            **options,
        }
        with self.scope():
            if inputs is None:
                return self.api.DALIDataset(pipeline, **options)
            with_inputs = self.api.experimental.DALIDatasetWithInputs
            return with_inputs(pipeline, input_datasets=dict(inputs) or None, **options)

    def feed(self, dataset: Dataset) -> Dataset:
        """Copies a CPU dataset to the device, so that it can be an input of a dataset there."""
        if self.device.kind == "cpu":
            return dataset
        return dataset.apply(tf.data.experimental.copy_to_device(self.device.name))

    def iterate(self, dataset: Dataset) -> Iterator[Any]:
        with self.scope():
            iterator: Iterator[Any] = iter(dataset)
        return iterator

    def step(self, iterator: Iterator[Any], steps: int) -> list[Batch]:
        """The next `steps` batches, or fewer if the iterator ends first."""
        with self.scope():
            return collect(map(as_batch, islice(iterator, steps)))

    def take(self, dataset: Dataset, steps: int) -> list[Batch]:
        """The first `steps` batches of a new iterator. Ask for one more to test for the end."""
        return self.step(self.iterate(dataset), steps)

    def in_new_process(self, function: Callable[..., T], *args: Any) -> T:
        """`function(bridge, *args)` in a process that shares no state with this one.

        The function must be defined at module level, and take and return plain data, not tensors.
        """
        return context.current().in_new_process(partial(_call, function, self.device, *args))


def current_bridge() -> Bridge:
    here = context.current()
    if here.settings.device == "cpu":
        return Bridge(here.subject.api, CPU)
    hide_gpu_codecs()
    return Bridge(here.subject.api, GPU)


def collect(batches: Iterable[Batch]) -> list[Batch]:
    """A list of the batches. An error that interrupts them records how many had arrived."""
    arrived = []
    try:
        for batch in batches:
            arrived.append(batch)
    except Exception as error:
        vars(error)["batches_before"] = len(arrived)
        raise
    return arrived


def as_batch(element: Any) -> Batch:
    """Copies an element's tensors, so that the subject cannot change them later."""
    assert isinstance(element, tuple), f"expected a tuple of tensors, got {type(element).__name__}"
    return tuple(np.asarray(tensor.numpy()) for tensor in element)


def _call(function: Callable[..., T], device: Device, *args: Any) -> T:
    return function(current_bridge().on(device), *args)
