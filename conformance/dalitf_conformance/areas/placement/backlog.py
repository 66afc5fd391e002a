"""Keeps TensorFlow's CUDA stream busy, and reads batches in ways that expose races.

After setup, no op here takes an operand from the host: that copy would wait for the stream.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_conformance.support.arrays import Batch
from dalitf_conformance.support.bridge import as_batch
from dalitf_harness import context

Fetch = Callable[[], Sequence[Any]]
# An H100 needs 1.3 ms for the product of two such float16 matrices. In float32 the time depends on
# TensorFlow's release, and is 21 ms with 2.15.
MATRIX_SHAPE = (8192, 8192)
_PRODUCTS = 16


class Backlog:
    """Queues slow kernels on TensorFlow's stream. Create and use it in the device's scope."""

    def __init__(self) -> None:
        self._matrix = tf.zeros(MATRIX_SHAPE, tf.float16)
        # The first use of a kernel loads it, which waits until the stream is empty.
        tf.negative(tf.matmul(self._matrix, self._matrix))

    def extend(self) -> None:
        context.note("Fetching a batch while TensorFlow's stream is busy")
        for _ in range(_PRODUCTS):
            tf.matmul(self._matrix, self._matrix)


def scribble(patterns: Sequence[Any]) -> None:
    """Queue writes to memory that TensorFlow's allocator may reuse immediately."""
    written = [tf.negative(pattern) for pattern in patterns]
    written.clear()


def held(fetch: Fetch, steps: int) -> list[Batch]:
    """Keep every batch, and read none until the end.

    This exposes a queued copy whose source buffer DALI has already reused.
    """
    backlog, elements = Backlog(), []
    for _ in range(steps):
        backlog.extend()
        elements.append(tuple(fetch()))
    return [as_batch(element) for element in elements]


def recycled(fetch: Fetch, steps: int) -> list[Batch]:
    """Make TensorFlow allocate each batch in memory that queued kernels will still write to.

    This exposes a copy that does not wait for TensorFlow's stream: the kernels overwrite it.
    """
    backlog, elements = Backlog(), [tuple(fetch())]
    for _ in range(steps - 1):
        backlog.extend()
        scribble(elements[0])
        elements.append(tuple(fetch()))
    return [as_batch(element) for element in elements]


def dropped(fetch: Fetch, steps: int) -> list[Batch]:
    """Drop each batch while the kernel that reads it still waits in the stream.

    This exposes memory that is refilled too early: the kernel then reads a later batch.
    """
    backlog = Backlog()
    return restored([negated(fetch(), backlog) for _ in range(steps)])


def prompt(fetch: Fetch, steps: int) -> list[Batch]:
    """Read each batch immediately. This exposes a read that does not wait for DALI's stream."""
    return restored([negated(fetch()) for _ in range(steps)])


def negated(element: Sequence[Any], behind: Backlog | None = None) -> tuple[Any, ...]:
    if behind:
        behind.extend()
    return tuple(tf.negative(tensor) for tensor in element)


def restored(negatives: Sequence[tuple[Any, ...]]) -> list[Batch]:
    return [tuple(map(np.negative, as_batch(element))) for element in negatives]


CONSUMERS = {consumer.__name__: consumer for consumer in (held, recycled, dropped)}
