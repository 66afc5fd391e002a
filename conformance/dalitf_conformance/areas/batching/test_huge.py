"""A batch whose size does not fit a 32-bit integer."""

import mmap
from contextlib import suppress
from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.executors import Executor
from dalitf_conformance.support.expect import expect_array, expect_equal
from dalitf_conformance.support.inputs import as_input, echo
from dalitf_conformance.support.marks import fresh_process, requirement, time_limit

LENGTH = 2**31 + 2**21 + 3
MARKED = [0, 2**30, 2**31 - 1, 2**31, 2**31 + 2**20, LENGTH - 1]
MARKS = np.array([11, 22, 33, 44, 55, 66], "uint8")


def mostly_zeros() -> Any:
    """A tensor of one sample. Its zeros are never written, so they take no memory or time."""
    memory = mmap.mmap(-1, LENGTH, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):  # The kernel may have no huge pages. They only make it faster.
        memory.madvise(mmap.MADV_HUGEPAGE)
    array = np.frombuffer(memory, "uint8")
    array[MARKED] = MARKS
    tf.constant(0)  # Older releases import nothing until their runtime has started.
    return tf.experimental.dlpack.from_dlpack(array.reshape(1, LENGTH).__dlpack__())


@requirement("BATCH-010")
@fresh_process
@time_limit(120)
def test_more_than_two_gibibytes(cpu_bridge: Bridge) -> None:
    with cpu_bridge.scope():
        batches = tf.data.Dataset.from_tensors(mostly_zeros())
    inputs = {"x": as_input(cpu_bridge, "sample", batches, 1, batch=True)}
    dataset = echo(cpu_bridge, inputs, ["uint8"], 1, executor=Executor(depth=1))
    with cpu_bridge.scope():
        (output,) = next(iter(dataset))
    expect_equal(tuple(output.shape), (1, LENGTH), "shape")
    (values,) = np.asarray(memoryview(output))  # `numpy()` would copy it.
    expect_array(values[MARKED], MARKS, f"the elements at {MARKED}")
    expect_equal(np.count_nonzero(values), len(MARKS), "number of elements that are not 0")
