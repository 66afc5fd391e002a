"""A task's batches, through a plugin or from DALI alone."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from dalitf_harness.workloads.tasks import INPUT_NAME, Task


class StandaloneSource:
    def __init__(self, task: Task, device: str) -> None:
        pipeline = task.pipeline(device, standalone=True)
        pipeline.build()
        self.pull = pipeline.run
        self._on_gpu = device == "gpu"

    def scope(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def next_arrays(self) -> list[NDArray[Any]]:
        return [np.array((o.as_cpu() if self._on_gpu else o).as_array()) for o in self.pull()]


class PluginSource:
    def __init__(self, task: Task, device: str, api: Any) -> None:
        self._device = f"/device:{device.upper()}:0"
        pipeline = task.pipeline(device, standalone=False)
        options = {
            "output_dtypes": (tf.float32,) * len(task.output_shapes),
            "output_shapes": task.output_shapes,
            "batch_size": pipeline.max_batch_size,
            "num_threads": pipeline.num_threads,
            "device_id": 0 if device == "gpu" else None,
        }
        make = api.DALIDataset
        if task.fed_by:
            make = api.experimental.DALIDatasetWithInputs
            source = api.experimental.Input(_inputs(task, device), batch=task.fed_by == "batches")
            options["input_datasets"] = {INPUT_NAME: source}
        with self.scope():
            self.pull = iter(make(pipeline, **options)).__next__

    def scope(self) -> AbstractContextManager[Any]:
        scope: AbstractContextManager[Any] = tf.device(self._device)
        return scope

    def next_arrays(self) -> list[NDArray[Any]]:
        with self.scope():
            tensors = self.pull()
        for place in (tensor.backing_device for tensor in tensors):
            if not place.endswith(self._device):
                raise AssertionError(f"the batch is on {place}, not on {self._device}")
        return [np.array(tensor.numpy()) for tensor in tensors]


def _inputs(task: Task, device: str) -> Any:
    """The input dataset. It is cached, so that slicing is not timed with the plugin."""
    batches = task.input_batches()
    elements = batches if task.fed_by == "batches" else np.concatenate(batches)
    with tf.device("/device:CPU:0"):
        dataset = tf.data.Dataset.from_tensor_slices(elements).cache().repeat()
        if device == "gpu":
            dataset = dataset.apply(tf.data.experimental.copy_to_device("/device:GPU:0"))
    return dataset
