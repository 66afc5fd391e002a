"""Converts tensors and batches of ``nvidia.dali.experimental.dynamic`` to TensorFlow tensors.

A dynamic value may be a view of the caller's array (``as_tensor``, ``select``, ``reshape``), and
DALI cannot say whether it is. So its memory is shared only on request; otherwise TensorFlow gets a
private copy.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_reference.arrays import Array, is_dynamic

# TensorFlow aborts at the first use of a DLPack tensor that is aligned to less.
_ALIGNMENT = 64
# DLPack's kDLCPU. Pinned memory has another device type, which TensorFlow refuses.
_UNPINNED_HOST = 1


def tensor_from_dynamic(value: Any, *, share: bool = False) -> tf.Tensor:
    """A dynamic tensor or uniform batch as an eager tensor, on the same kind of device.

    TensorFlow moves int32 to the host.

    Args:
        value: The tensor or batch.
        share: Promises that nothing will write to the value's memory. On the CPU the result then
            uses that memory, if TensorFlow can.
    """
    tensor = _dense(value)
    on_gpu = tensor.device.device_type == "gpu"
    # TensorFlow 2.15 takes no bool by DLPack.
    if tensor.size > 0 and tensor.dtype.name != "bool":
        if on_gpu:
            return _from_gpu(tensor)
        if not share or np.asarray(tensor).ctypes.data % _ALIGNMENT:
            tensor = _aligned_copy(tensor)
        if tensor.__dlpack_device__()[0] == _UNPINNED_HOST:
            return tf.experimental.dlpack.from_dlpack(tensor.__dlpack__())
    with tf.device(f"/GPU:{tensor.device.device_id}" if on_gpu else "/CPU:0"):
        return tf.identity(np.asarray(tensor.cpu()).copy())


def dataset_from_dynamic(
    generator: Callable[[], Iterable[Any]], output_signature: Any, *, share: bool = False
) -> tf.data.Dataset:
    """A dataset of the dynamic tensors and uniform batches that ``generator()`` yields.

    Like every ``from_generator`` dataset it is on the CPU.

    Args:
        generator: Called for each iteration. An item is a value, or a tuple or dict of values.
        output_signature: A ``tf.TensorSpec`` per value. Values are never cast to fit.
        share: Promises that nothing will write to a value's memory once it is yielded.
    """
    if not callable(generator):
        raise TypeError(f"`generator` must be callable, got {type(generator).__name__}")

    def to_array(value: Any, spec: tf.TensorSpec) -> Array:
        array = np.asarray(_dense(value).cpu())
        if array.dtype != spec.dtype.as_numpy_dtype:
            raise TypeError(f"Got the dtype {array.dtype}, and the signature has {spec.dtype.name}")
        # tf.data adopts an array's memory if it is aligned, and copies it if not.
        return array if share else array.copy()

    def to_arrays(item: Any) -> Any:
        return tf.nest.map_structure(to_array, item, output_signature, check_types=False)

    with tf.device("/CPU:0"):
        return tf.data.Dataset.from_generator(
            lambda: map(to_arrays, generator()), output_signature=output_signature
        )


def _dense(value: Any) -> Any:
    if not is_dynamic(value):
        raise TypeError(f"Expected a dynamic Tensor or Batch, got {type(value).__name__}")
    from nvidia.dali.experimental import dynamic

    if isinstance(value, dynamic.Batch) and len(shapes := set(value.shape)) != 1:
        raise ValueError(f"A batch must be uniform to be a tensor, got the shapes {sorted(shapes)}")
    return dynamic.as_tensor(value).evaluate()


def _aligned_copy(tensor: Any) -> Any:
    """A copy in DALI's own memory, complete by the time this returns."""
    from nvidia.dali.experimental import dynamic

    with dynamic.EvalMode.sync_full:
        return dynamic.copy(tensor).evaluate()


def _from_gpu(tensor: Any) -> tf.Tensor:
    # TensorFlow would free DLPack memory while its kernels still read it. So the data is copied to
    # TensorFlow's memory, and DALI's is kept until that copy is done.
    shared = tf.experimental.dlpack.from_dlpack(_aligned_copy(tensor).__dlpack__())
    with tf.device(shared.backing_device):
        owned = tf.raw_ops.DeepCopy(x=shared)
    tf.test.experimental.sync_devices()
    return owned
