"""Compares the structure of an element with that of `element_spec`."""

from typing import Any, NamedTuple

import tensorflow as tf

from dalitf_conformance.support.arrays import Array
from dalitf_conformance.support.bridge import Bridge, Dataset
from dalitf_conformance.support.expect import expect_batches, expect_equal
from dalitf_conformance.support.oracles import cycled


class Labelled(NamedTuple):
    image: Any
    label: Any


def expect_structured(bridge: Bridge, dataset: Dataset, outputs: list[Array]) -> None:
    """An element has the structure and types of `element_spec`, and the outputs as its leaves."""
    with bridge.scope():
        element = next(iter(dataset))
    expect_equal(types_in(element), types_in(dataset.element_spec), "types of an element")
    leaves = tuple(tensor.numpy() for tensor in tf.nest.flatten(element))
    expect_batches([leaves], cycled(*outputs, batch_size=2, steps=1))


def types_in(structure: Any) -> str:
    """As text, because a named tuple equals a plain one."""
    return repr(tf.nest.map_structure(lambda leaf: leaf.dtype, structure))
