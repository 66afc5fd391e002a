"""Tells whether an input dataset needs only TensorFlow's own ops on the host."""

from typing import Any

import tensorflow as tf
from tensorflow.python.data.experimental.ops.prefetching_ops import _CopyToDeviceDataset
from tensorflow.python.data.ops.dataset_ops import _VariantDataset


def is_plain_host_dataset(dataset: tf.data.Dataset) -> bool:
    """False if it calls Python, which may run any op, or if a part of it cannot be inspected."""
    return (
        not isinstance(dataset, _CopyToDeviceDataset | _VariantDataset)
        and tf.DeviceSpec.from_string(dataset._variant_tensor.device).device_type == "CPU"
        and all(_is_plain(wrapper.function) for wrapper in dataset._functions())
        and all(map(is_plain_host_dataset, dataset._inputs()))
    )


def _is_plain(function: Any) -> bool:
    # A captured handle may be another dataset, or an iterator of one.
    if any(tensor.dtype in (tf.variant, tf.resource) for tensor in function.captured_inputs):
        return False
    graph = function.graph.as_graph_def()
    nested = (node for each in graph.library.function for node in each.node_def)
    return not any("PyFunc" in node.op for node in (*graph.node, *nested))
