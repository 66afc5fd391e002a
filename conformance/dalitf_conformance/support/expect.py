"""Comparisons. A failure gives the position, the expected value and the actual value."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import tensorflow as tf

from dalitf_conformance.support.arrays import Array, Batch

# The errors that count as a deliberate refusal. An IndexError or AttributeError is a bug.
REFUSALS = (tf.errors.OpError, ValueError, TypeError, RuntimeError)


def expect_equal(actual: object, expected: object, what: str) -> None:
    if actual != expected:
        raise AssertionError(f"{what}: expected {expected!r}, got {actual!r}")


def expect_array(actual: Array, expected: Array, what: str) -> None:
    """The same dtype, shape and bytes."""
    expect_equal(actual.dtype.name, expected.dtype.name, f"{what}: dtype")
    expect_equal(actual.shape, expected.shape, f"{what}: shape")
    if actual.tobytes() == expected.tobytes():
        return
    bits = f"u{expected.dtype.itemsize}"
    got, wanted = (np.frombuffer(array.tobytes(), bits) for array in (actual, expected))
    wrong = np.flatnonzero(got != wanted)
    first = int(wrong[0])
    index = [int(position) for position in np.unravel_index(first, expected.shape)]
    raise AssertionError(
        f"{what}: values: {len(wrong)} of {expected.size} differ; at {index} "
        f"expected {expected.flat[first]} ({int(wanted[first]):#x}), "
        f"got {actual.flat[first]} ({int(got[first]):#x})"
    )


def expect_batches(actual: Sequence[Batch], expected: Sequence[Batch], what: str = "") -> None:
    """The same number of batches and of outputs, each bit for bit."""
    prefix = f"{what}: " if what else ""
    for step, (got, wanted) in enumerate(zip(actual, expected, strict=False)):
        expect_equal(len(got), len(wanted), f"{prefix}batch {step}: number of outputs")
        for number, pair in enumerate(zip(got, wanted, strict=True)):
            expect_array(*pair, f"{prefix}batch {step}, output {number}")
    expect_equal(len(actual), len(expected), f"{prefix}number of batches")


@contextmanager
def refused(what: str) -> Iterator[None]:
    """The block must raise one of `REFUSALS`. Put only calls to the subject in it."""
    try:
        yield
    except tf.errors.OutOfRangeError as error:
        raise AssertionError(f"{what}: expected an error, got the end of the data") from error
    except REFUSALS:
        return
    raise AssertionError(f"{what}: expected an error, but it was accepted")


@contextmanager
def refused_or_right() -> Iterator[None]:
    """For an optional feature: the block raises one of `REFUSALS`, or its assertions pass."""
    try:
        yield
    except tf.errors.OutOfRangeError:
        raise
    except REFUSALS:
        return


@contextmanager
def warned(what: str) -> Iterator[None]:
    """The block must issue a warning, of any class, that names `what`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    texts = [f"{warning.category.__name__}: {warning.message}" for warning in caught]
    if not any(what in text for text in texts):
        raise AssertionError(f"expected a warning that names `{what}`, got {texts}")
