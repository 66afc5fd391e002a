"""The DALIDataset node in a GraphDef."""

from typing import Any

import tensorflow as tf

from dalitf_conformance.support.bridge import Dataset
from dalitf_conformance.support.expect import expect_equal


def to_graph_def(dataset: Dataset) -> Any:
    """The GraphDef that the op's own C++ code writes of a dataset."""
    written = tf.raw_ops.DatasetToGraphV2(input_dataset=tf.data.experimental.to_variant(dataset))
    return tf.compat.v1.GraphDef.FromString(written.numpy())


def from_graph_def(graph_def: Any, element_spec: Any) -> Dataset:
    with tf.device("/device:CPU:0"):
        variant = tf.raw_ops.DatasetFromGraph(graph_def=graph_def.SerializeToString())
        return tf.data.experimental.from_variant(variant, element_spec)


def dataset_node(graph_def: Any) -> Any:
    nodes = [node for node in graph_def.node if node.op == "DALIDataset"]
    expect_equal(len(nodes), 1, "number of DALIDataset nodes")
    return nodes[0]


def attributes(graph_def: Any) -> dict[str, Any]:
    """The node's attributes as plain values, with defaults for those that it leaves out."""
    node = dataset_node(graph_def)
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(tf.variant) for _ in node.input]
        operation = graph.create_op(node.op, inputs, attrs=dict(node.attr))
    return {attr.name: operation.get_attr(attr.name) for attr in operation.op_def.attr}
