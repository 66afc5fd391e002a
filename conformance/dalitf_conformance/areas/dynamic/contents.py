"""Reads and compares the contents of tensors and batches of the dynamic API."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from nvidia.dali import tensors

from dalitf_conformance.support.arrays import DTYPES, Array
from dalitf_conformance.support.expect import expect_array, expect_equal

T = TypeVar("T")
DALI_DTYPES = (*DTYPES, "float64")
# Older releases of TensorFlow have no DLPack code for bool.
DLPACK_DTYPES = tuple(dtype for dtype in DTYPES if dtype != "bool")
_DLPACK_PINNED = 3


def values(tensor: Any) -> Array:
    return np.array(tensor.cpu().evaluate())


def expect_tensor(tensor: Any, expected: Array, what: str) -> None:
    expect_array(values(tensor), expected, what)


def expect_samples(batch: Any, expected: Sequence[Array] | Array, what: str) -> None:
    expect_equal(batch.batch_size, len(expected), f"{what}: number of samples")
    on_host = batch.cpu().evaluate()
    for number, sample in enumerate(expected):
        expect_tensor(on_host.tensors[number], np.asarray(sample), f"{what}, sample {number}")


def by_dlpack(tensor: Any) -> Any:
    """TensorFlow's view of the tensor. It takes no pinned memory, which is copied instead."""
    if int(tensor.__dlpack_device__()[0]) == _DLPACK_PINNED:
        return tf.convert_to_tensor(values(tensor))
    tf.constant(0)  # Older releases import nothing until their runtime has started.
    return tf.experimental.dlpack.from_dlpack(tensor.__dlpack__())


def from_capsule(ndd: Any, tensor: Any) -> Any:
    """DALI's view of a tensor of TensorFlow, whose capsules do not wait for its CUDA stream."""
    on_gpu = tf.DeviceSpec.from_string(tensor.backing_device).device_type == "GPU"
    if on_gpu:
        tf.test.experimental.sync_devices()
    wrap = tensors.TensorGPU if on_gpu else tensors.TensorCPU
    return ndd.as_tensor(wrap(tf.experimental.dlpack.to_dlpack(tensor)))


def in_new_thread(job: Callable[[], T]) -> T:
    """A thread has its own device stack, streams and context, with the operators pending there."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(job).result()
