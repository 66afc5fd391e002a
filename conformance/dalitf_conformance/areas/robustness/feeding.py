"""Known samples, sent through an input dataset."""

import tensorflow as tf
from nvidia.dali import fn

from dalitf_conformance.support.arrays import Array
from dalitf_conformance.support.bridge import CPU, Bridge, Dataset
from dalitf_conformance.support.executors import Executor

INPUT_MODES = ("samples", "batches")


def fed(
    bridge: Bridge, samples: Array, batch_size: int, mode: str, executor: Executor, epochs: int = -1
) -> Dataset:
    """`samples`, `epochs` times over, through an input of samples or of batches."""
    with tf.device(CPU.name):
        source = tf.data.Dataset.from_tensor_slices(samples).repeat(epochs)
        source = bridge.feed(source.batch(batch_size) if mode == "batches" else source)
    inputs = {"input": bridge.api.experimental.Input(source, batch=mode == "batches")}
    pipeline = bridge.pipeline(
        lambda: fn.external_source(name="input", device=bridge.device.kind),
        batch_size,
        **executor.pipeline_options,
    )
    dtype = tf.as_dtype(samples.dtype)
    return bridge.dataset(pipeline, dtype, inputs=inputs, **executor.dataset_options)
