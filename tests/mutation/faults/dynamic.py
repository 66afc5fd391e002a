"""A vendor ships DALI with the plugin, so these faults are in DALI's side of the passage."""

import importlib

import numpy as np
import tensorflow as tf

from mutation.mutants import blind
from mutation.seams import around


def _in_dynamic_api(*names):
    def seam(advice):
        for name in names:
            around(importlib.import_module("nvidia.dali.experimental.dynamic"), name, advice)

    return seam


@blind(_in_dynamic_api("tensor", "as_tensor"))
def tensorflow_int64_narrowed(call):
    """an int64 tensor from TensorFlow keeps only 32 bits"""
    data, *others = call.args
    if isinstance(data, tf.Tensor) and data.dtype == tf.int64:
        call.args = (tf.constant(data.numpy().astype(np.int32), tf.int64), *others)


def _dlpack_export(advice):
    tensor_class = importlib.import_module("nvidia.dali.experimental.dynamic").Tensor
    around(tensor_class, "__dlpack__", advice)


@blind(_dlpack_export)
def dlpack_export_reverses_rank_three(call):
    """a tensor of rank 3 leaves by DLPack with its first axis reversed"""
    tensor = call.args[0]
    if tensor.ndim == 3:
        call.args = (tensor[::-1].evaluate(), *call.args[1:])
