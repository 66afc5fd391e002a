"""Work that keeps TensorFlow's CUDA stream behind the host, and consumers that rely on its order.

Nothing here takes an operand from the host once it is set up: that copy would wait for the stream.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_conformance.support.arrays import Batch
from dalitf_conformance.support.bridge import as_batch
from dalitf_harness import context

Fetch = Callable[[], Sequence[Any]]
# One product takes an H100 about 3 ms, and the host some 50 times less to queue.
_SIDE = 8192
_PRODUCTS = 6


class Backlog:
    """Make it and use it within the device's scope."""

    def __init__(self) -> None:
        self._matrix = tf.zeros((_SIDE, _SIDE))
        # The first use of a kernel loads it, which drains the stream.
        tf.negative(tf.matmul(self._matrix, self._matrix))

    def extend(self) -> None:
        context.note("Fetching a batch while TensorFlow's stream is busy")
        for _ in range(_PRODUCTS):
            tf.matmul(self._matrix, self._matrix)


def scribble(patterns: Sequence[Any]) -> None:
    """Queue writes to memory that TensorFlow's allocator is at once free to hand out again."""
    written = [tf.negative(pattern) for pattern in patterns]
    written.clear()


def held(fetch: Fetch, steps: int) -> list[Batch]:
    """Keep every batch, and read none until the end.

    A copy that waits in the stream finds that DALI has reused its source, unless that was kept.
    """
    backlog, elements = Backlog(), []
    for _ in range(steps):
        backlog.extend()
        elements.append(tuple(fetch()))
    return [as_batch(element) for element in elements]


def recycled(fetch: Fetch, steps: int) -> list[Batch]:
    """Have each batch allocated where queued kernels have yet to write.

    A copy that does not wait for TensorFlow's stream lands first, and is overwritten.
    """
    backlog, elements = Backlog(), [tuple(fetch())]
    for _ in range(steps - 1):
        backlog.extend()
        scribble(elements[0])
        elements.append(tuple(fetch()))
    return [as_batch(element) for element in elements]


def dropped(fetch: Fetch, steps: int) -> list[Batch]:
    """Drop each batch while the kernel that reads it still waits in the stream.

    Memory that is refilled out of the stream's order shows that kernel a later batch.
    """
    backlog = Backlog()
    return restored([negated(fetch(), backlog) for _ in range(steps)])


def prompt(fetch: Fetch, steps: int) -> list[Batch]:
    """Read each batch at once on an idle stream, which overtakes DALI's unless made to wait."""
    return restored([negated(fetch()) for _ in range(steps)])


def negated(element: Sequence[Any], behind: Backlog | None = None) -> tuple[Any, ...]:
    if behind:
        behind.extend()
    return tuple(tf.negative(tensor) for tensor in element)


def restored(negatives: Sequence[tuple[Any, ...]]) -> list[Batch]:
    return [tuple(map(np.negative, as_batch(element))) for element in negatives]


CONSUMERS = {consumer.__name__: consumer for consumer in (held, recycled, dropped)}
