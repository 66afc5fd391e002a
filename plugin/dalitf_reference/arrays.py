"""Converts the items of a ``source`` to NumPy arrays.

It always copies: TensorFlow uses an aligned array in place, and the source may reuse that array.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from nvidia.dali import tensors

Array = NDArray[Any]

_TENSOR_LISTS = (tensors.TensorListCPU, tensors.TensorListGPU)


def is_dynamic(value: object) -> bool:
    """Whether this is a tensor or a batch of DALI's dynamic API. Avoids its slow import."""
    dynamic = sys.modules.get("nvidia.dali.experimental.dynamic")
    return dynamic is not None and isinstance(value, dynamic.Tensor | dynamic.Batch)


def copy_sample(sample: Any) -> Array:
    if is_dynamic(sample):
        if hasattr(sample, "batch_size"):
            raise TypeError("A `source` with batch=False must return a sample, got a Batch")
        sample = sample.cpu()
    elif isinstance(sample, tensors.TensorGPU):
        sample = sample.as_cpu()
    array = np.asarray(sample)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            "A `source` must return numeric arrays on the CPU, or DALI's tensors; "
            f"got {type(sample).__name__} with the dtype {array.dtype}"
        )
    return array.astype(array.dtype.newbyteorder("="), order="C")


def copy_batch(batch: Any) -> Array:
    if is_dynamic(batch) and hasattr(batch, "batch_size"):
        batch = list(batch.cpu())
    elif isinstance(batch, _TENSOR_LISTS):
        batch = [batch[index] for index in range(len(batch))]
    if not isinstance(batch, list | tuple):
        return copy_sample(batch)
    samples = [copy_sample(sample) for sample in batch]
    kinds = {f"{sample.dtype}{list(sample.shape)}" for sample in samples}
    if len(kinds) != 1:
        raise ValueError(
            "A batch from a `source` must be uniform, with samples of one shape and dtype; "
            f"got {sorted(kinds)}. With batch=False the shapes may differ"
        )
    return np.stack(samples)


def layout_of(item: Any) -> str | None:
    """The layout of a DALI tensor or batch, or None for any other item."""
    if isinstance(item, list | tuple):
        item = item[0]
    if is_dynamic(item):
        return item.layout or None
    if isinstance(item, (*_TENSOR_LISTS, tensors.TensorCPU, tensors.TensorGPU)):
        return item.layout() or None
    return None
