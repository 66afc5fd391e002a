"""Runs the ``source`` of an external source as standalone DALI would."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import types

from dalitf_reference.arrays import Array, copy_batch, copy_sample, layout_of
from dalitf_reference.pipelines import ExternalSourceNode


class Source:
    """The items of one ``source``, as arrays that nothing else refers to.

    tf.data needs the dtype up front, so the first item is read at once. The first iteration then
    begins with that item: none is lost, and none is asked for twice.
    """

    def __init__(self, node: ExternalSourceNode, batch_size: int) -> None:
        _refuse_unsupported(node)
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise ValueError(f"`batch_size` must be a positive integer, got {batch_size!r}")
        self._node = node
        self._batch_size = batch_size
        self._copy = copy_batch if node.batch else copy_sample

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
        """One iteration. Unlike a generator, it goes on after an item that raises."""
        return map(self._to_array, self._begun.pop() if self._begun else self._open())

    def _to_array(self, item: Any) -> Array:
        array = self._copy(item)
        # tf.data would cast in silence.
        if array.dtype != self.spec.dtype.as_numpy_dtype:
            raise TypeError(
                f"The `source` of {self._node.name!r} changed its dtype "
                f"from {self.spec.dtype.name} to {array.dtype}"
            )
        return array

    def _open(self) -> Iterator[Any]:
        description = self._node.source
        source = description.source
        if description.kind.name == "CALLABLE":
            if description.has_inputs:
                return map(source, map(self._argument, itertools.count()))
            return itertools.starmap(source, itertools.repeat(()))
        restart = source if description.kind.name == "GENERATOR_FUNC" else lambda: source
        return _cycle(restart) if description.cycle in (True, "quiet") else iter(restart())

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


def _cycle(restart: Callable[[], Iterable[Any]]) -> Iterator[Any]:
    """Repeats the source until a pass over it is empty."""
    empty = False
    while not empty:
        empty = True
        for item in restart():
            empty = False
            yield item
