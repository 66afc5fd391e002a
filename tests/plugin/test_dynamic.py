"""The bridge from `nvidia.dali.experimental.dynamic`."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_array_equal, assert_equal
from nvidia.dali.experimental import dynamic as ndd

from dalitf_conformance.support.arrays import DTYPES, noise
from plugin.datasets import address, lists, sourced


def buffer_at(offset):
    """Four rows of int32 that begin `offset` bytes after a multiple of 64."""
    memory = np.zeros(256, np.uint8)
    start = -memory.ctypes.data % 64 + offset
    return memory[start : start + 64].view(np.int32).reshape(4, 4)


def refilled(wrap):
    buffer = buffer_at(0)
    for step in range(3):
        buffer[:] = step
        yield wrap(buffer)


@pytest.mark.parametrize("dtype", [*DTYPES, "float64"])
def test_tensors_and_batches_are_exact(dali_tf, dtype):
    for shape in [(3, 5), (3,), (3, 0)]:
        values = noise(dtype, shape)
        for value in (ndd.tensor(values), ndd.batch(values)):
            got = dali_tf.experimental.tensor_from_dynamic(value).numpy()
            assert_equal(got.tobytes(), values.tobytes())
            assert_equal((got.dtype.name, got.shape), (dtype, shape))


@pytest.mark.parametrize(
    ("share", "offset", "shared"), [(False, 0, False), (True, 0, True), (True, 4, False)]
)
def test_memory_is_shared_on_request_if_it_is_aligned(dali_tf, share, offset, shared):
    buffer = buffer_at(offset)
    buffer[:] = 5
    tensor = dali_tf.experimental.tensor_from_dynamic(ndd.as_tensor(buffer), share=share)
    assert_equal(address(tensor) == buffer.ctypes.data, shared)
    assert_array_equal(tensor + 1, np.full((4, 4), 6))


def test_what_is_no_tensor_is_refused(dali_tf):
    with pytest.raises(ValueError, match="must be uniform"):
        dali_tf.experimental.tensor_from_dynamic(ndd.batch([np.int32([1]), np.int32([1, 2])]))
    with pytest.raises(TypeError, match="got ndarray"):
        dali_tf.experimental.tensor_from_dynamic(np.int32([1]))


def test_a_dataset_yields_structures_of_lazy_values(dali_tf):
    def items():
        for step in range(2):
            yield {"sum": ndd.batch(np.int32([[1], [2]])) + step, "step": ndd.tensor(np.int8(step))}

    signature = {"sum": tf.TensorSpec((2, 1), tf.int32), "step": tf.TensorSpec((), tf.int8)}
    dataset = dali_tf.experimental.dataset_from_dynamic(items, signature)
    expected = [{"sum": [[1], [2]], "step": 0}, {"sum": [[2], [3]], "step": 1}]
    assert_equal(list(dataset.repeat(2).as_numpy_iterator()), expected * 2)


def test_a_dataset_is_safe_from_a_reused_buffer(dali_tf):
    signature = (tf.TensorSpec((4, 4), tf.int32),)
    dataset = dali_tf.experimental.dataset_from_dynamic(
        lambda: refilled(lambda buffer: (ndd.as_tensor(buffer),)), signature
    )
    assert_equal(lists(list(dataset)), [[[step] * 4] * 4 for step in range(3)])


def test_a_dataset_never_casts(dali_tf):
    dataset = dali_tf.experimental.dataset_from_dynamic(
        lambda: [ndd.tensor(np.float32([0.5]))], tf.TensorSpec([1], tf.int32)
    )
    with pytest.raises(tf.errors.OpError, match="dtype float32, and the signature has int32"):
        list(dataset)


@pytest.mark.parametrize("wrap", ["as_tensor", "as_batch"])
def test_a_source_may_yield_batches(dali_tf, wrap):
    def source():
        yield from refilled(getattr(ndd, wrap))

    batches = list(sourced(dali_tf, source, tf.int32))
    assert_equal(lists(batches), [[[step] * 4] * 4 for step in range(3)])


def test_a_source_may_yield_samples(dali_tf):
    samples = [ndd.tensor(np.int32([number])) * 2 for number in range(4)]
    assert_equal(lists(sourced(dali_tf, samples, tf.int32, batch=False)), [[[0], [2], [4], [6]]])
