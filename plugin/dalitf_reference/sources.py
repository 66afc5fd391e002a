"""Runs the ``source`` of an external source as standalone DALI would."""

import itertools
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import types

from dalitf_reference.arrays import Array, copy_batch, copy_sample, layout_of
from dalitf_reference.pipelines import ExternalSourceNode


class Source:
    """The items of one ``source``, as arrays that nothing else refers to.

    Each iteration is an epoch, with the calls that a new standalone pipeline would make. tf.data
    needs the dtype in advance, so the first item is read at once, and kept for the first epoch.
    """

    def __init__(self, node: ExternalSourceNode, batch_size: int) -> None:
        _refuse_unsupported(node)
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise ValueError(f"`batch_size` must be a positive integer, got {batch_size!r}")
        self._node = node
        self._batch_size = batch_size
        self._copy = copy_batch if node.batch else copy_sample
        # Iterators read on their own threads, and a slow call may outlast its step.
        self._lock = threading.RLock()

        rest = self._open()
        peeked = list(itertools.islice(rest, 1))
        first = [self._copy(item) for item in peeked]
        self._begun = [itertools.chain(first, rest) if first else iter(())]
        self.layout = node.layout or (layout_of(peeked[0]) if peeked else None)
        if first:
            self.spec = tf.TensorSpec([None] * first[0].ndim, first[0].dtype)
        else:
            self.spec = tf.TensorSpec(None, node.dtype or np.uint8)

    def items(self) -> Iterator[Array]:
        """One epoch. Unlike a generator, it continues after an item that raises."""
        with self._lock:
            epoch = self._begun.pop() if self._begun else self._open()
        return map(self._next_array, itertools.repeat(epoch))

    def _next_array(self, epoch: Iterator[Any]) -> Array:
        with self._lock:
            array = self._copy(next(epoch))
        # tf.data would cast it silently.
        if array.dtype != self.spec.dtype.as_numpy_dtype:
            raise TypeError(
                f"The `source` of {self._node.name!r} changed its dtype "
                f"from {self.spec.dtype.name} to {array.dtype}"
            )
        return array

    def _open(self) -> Iterator[Any]:
        """Never returns the source's own iterator, which each `iter()` on it might rewind."""
        assert self._node.open_epoch is not None
        callback = self._node.open_epoch()
        if self._node.source.has_inputs:
            return map(callback, map(self._argument, itertools.count()))
        return itertools.starmap(callback, itertools.repeat(()))

    def _argument(self, index: int) -> Any:
        if not self._node.batch:
            iteration, index_in_batch = divmod(index, self._batch_size)
            return types.SampleInfo(index, index_in_batch, iteration, 0)
        return types.BatchInfo(index, 0) if self._node.batch_info else index


def _refuse_unsupported(node: ExternalSourceNode) -> None:
    if node.has_num_outputs:
        raise ValueError(
            f"The external source {node.name!r} has `num_outputs`, which a dataset does not "
            "support: use one external source per output"
        )
    if node.source.cycle == "raise":
        raise NotImplementedError(
            f"The external source {node.name!r} has cycle='raise', which a dataset does not "
            "support: leave `cycle` out, and make a new iterator for each epoch"
        )
