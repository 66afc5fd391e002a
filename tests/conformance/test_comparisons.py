"""The comparisons of the checks fail on any difference, and give its position."""

import warnings
from contextlib import nullcontext

import numpy as np
import pytest
import tensorflow as tf

from dalitf_conformance.areas.shapes.matching import fits
from dalitf_conformance.support.arrays import DTYPES, noise
from dalitf_conformance.support.bridge import collect
from dalitf_conformance.support.expect import (
    expect_array,
    expect_batches,
    refused,
    refused_or_right,
    warned,
)
from dalitf_conformance.support.oracles import cycled

END = tf.errors.OutOfRangeError(None, None, "End of sequence")
ONE = np.int32([[1, 2]])


@pytest.mark.parametrize("dtype", DTYPES)
def test_one_flipped_bit_is_found_and_placed(dtype):
    expected = noise(dtype, (3, 4))
    actual = expected.copy()
    expect_array(actual, expected, "output")
    actual[2, 1:2].view("uint8")[0] ^= 1
    with pytest.raises(AssertionError, match=r"1 of 12 differ; at \[2, 1\]"):
        expect_array(actual, expected, "output")


@pytest.mark.parametrize(
    ("actual", "message"),
    [
        ([], "number of batches: expected 1, got 0"),
        ([(ONE,), (ONE,)], "number of batches: expected 1, got 2"),
        ([(ONE, ONE)], "number of outputs: expected 1, got 2"),
        ([(ONE.view("uint32"),)], "dtype: expected 'int32', got 'uint32'"),
        ([(ONE[0],)], r"shape: expected \(1, 2\), got \(2,\)"),
        ([(ONE[:, ::-1],)], "batch 0, output 0: values: 2 of 2 differ"),
    ],
)
def test_any_difference_between_batches_fails(actual, message):
    with pytest.raises(AssertionError, match=message):
        expect_batches(actual, [(ONE,)])


def test_floats_are_compared_by_their_bits():
    expect_array(np.float32([np.nan]), np.float32([np.nan]), "NaN")
    with pytest.raises(AssertionError, match="0x80000000"):
        expect_array(np.float32([-0.0]), np.float32([0.0]), "zero")


def test_only_a_deliberate_error_is_a_refusal():
    with refused("bad"):
        raise tf.errors.InvalidArgumentError(None, None, "no")
    with pytest.raises(AssertionError, match="it was accepted"), refused("bad"):
        pass
    with pytest.raises(AssertionError, match="the end of the data"), refused("bad"):
        raise END
    with pytest.raises(IndexError), refused("bad"):
        raise IndexError


@pytest.mark.parametrize("error", [AssertionError("wrong data"), END, AttributeError()])
def test_an_extension_may_be_refused_but_not_wrong(error):
    with refused_or_right():
        raise TypeError
    with pytest.raises(type(error)), refused_or_right():
        raise error


@pytest.mark.parametrize("count", [0, 2])
def test_a_refusal_must_come_before_the_first_batch(count):
    def batches():
        yield from [(ONE,)] * count
        raise ValueError("not supported")

    late = pytest.raises(AssertionError, match="got 2 batches and then ValueError: not supported")
    with late if count else nullcontext(), refused_or_right():
        collect(batches())


def test_a_large_array_is_compared_by_its_bits():
    expected = noise("float32", (300, 300))
    actual = np.asfortranarray(expected)
    expect_array(actual, expected, "output")
    actual[299, 298] = -expected[299, 298]
    with pytest.raises(AssertionError, match=r"at \[299, 298\] of shape \(300, 300\)"):
        expect_array(actual, expected, "output")


def test_a_warning_must_name_its_subject():
    with warned("dtypes"):
        warnings.warn("`dtypes` is deprecated", stacklevel=1)
    with pytest.raises(AssertionError, match="something else"), warned("dtypes"):
        warnings.warn("something else", stacklevel=1)


def test_the_reader_oracle_wraps_around():
    batches = cycled(np.arange(5), batch_size=3, steps=2, first_step=1)
    assert [output.tolist() for (output,) in batches] == [[3, 4, 0], [1, 2, 3]]


@pytest.mark.parametrize(
    ("actual", "declared", "results"),
    [
        ((2, 1, 3), (None, 3), [(2, 3)]),
        ((2, 1, 1), (2, 1), [(2, 1), (2, 1)]),
        ((1, 3, 1), (None, None), [(1, 3), (3, 1)]),
        ((2, 3), (6,), []),
        ((2, 3), (2, 3, 1), []),
    ],
)
def test_the_shape_oracle_finds_every_way_to_squeeze(actual, declared, results):
    assert fits(actual, declared) == results
