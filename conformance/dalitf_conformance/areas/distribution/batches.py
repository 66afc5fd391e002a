"""The datasets that the workers read, and comparisons for batches that were divided among them."""

from collections.abc import Sequence

import numpy as np

from dalitf_conformance.support.arrays import Batch, noise
from dalitf_conformance.support.expect import expect_batches, expect_equal
from dalitf_conformance.support.oracles import cycled

BATCH_SIZE = 6
# The number of samples is a prime, so that no two of the first 29 batches are equal.
OUTPUTS = (np.arange(29, dtype="int64"), noise("float32", (29, 2)))


def first_batches(steps: int) -> list[Batch]:
    return cycled(*OUTPUTS, batch_size=BATCH_SIZE, steps=steps)


def joined(parts: Sequence[Batch]) -> Batch:
    """One batch with the samples of all parts."""
    return tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))


def expect_divided(
    workers: Sequence[Sequence[Batch]], expected: Sequence[Batch], what: str = ""
) -> None:
    """In each step, the workers' parts together are the expected batch."""
    prefix = f"{what}: " if what else ""
    for number, parts in enumerate(workers):
        expect_equal(len(parts), len(expected), f"{prefix}worker {number}: number of steps")
    together = [joined(parts) for parts in zip(*workers, strict=True)]
    numbers = [parts[0][0].tolist() for parts in workers]
    expect_batches(together, expected, f"{prefix}the workers start with {numbers}; joined")
