"""Iterates, saves and restores a dataset, in eager mode or in a `tf.compat.v1.Session`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from dalitf_harness.isolation.child_main import note

Arrays = list[NDArray[Any]]


class EagerIterator:
    def __init__(self, dataset: Any) -> None:
        self._iterator = iter(dataset)

    def next_arrays(self) -> Arrays:
        return [np.asarray(tensor) for tensor in tf.nest.flatten(self._iterator.get_next())]

    def save(self, path: str) -> None:
        tf.train.Checkpoint(iterator=self._iterator).write(path)

    def restore(self, path: str) -> None:
        tf.train.Checkpoint(iterator=self._iterator).read(path).assert_consumed()


class GraphIterator:
    def __init__(self, dataset: Any) -> None:
        self._iterator = tf.compat.v1.data.make_initializable_iterator(dataset)
        self._next = tf.nest.flatten(self._iterator.get_next())
        self._session = tf.compat.v1.Session()
        self._session.run(self._iterator.initializer)

    def next_arrays(self) -> Arrays:
        return [np.asarray(value) for value in self._session.run(self._next)]

    def save(self, path: str) -> None:
        self._saver().save(self._session, path, write_meta_graph=False)

    def restore(self, path: str) -> None:
        self._saver().restore(self._session, path)

    def _saver(self) -> Any:
        return tf.compat.v1.train.Saver(
            [tf.data.experimental.make_saveable_from_iterator(self._iterator)]
        )


def iterate(dataset: Any) -> EagerIterator | GraphIterator:
    """In the mode that the user's file chose."""
    note("while making the iterator")
    return EagerIterator(dataset) if tf.executing_eagerly() else GraphIterator(dataset)


def take(iterator: EagerIterator | GraphIterator, steps: int) -> Iterator[Arrays]:
    for step in range(steps):
        note(f"at batch {step}")
        try:
            yield iterator.next_arrays()
        except tf.errors.OutOfRangeError:
            return
