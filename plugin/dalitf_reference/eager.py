"""A faster eager iterator, which skips tf.data's Python code for nested elements.

With small batches that code takes longer than the op.
"""

from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops.iterator_ops import OwnedIterator
from tensorflow.python.framework.ops import colocate_with
from tensorflow.python.ops.gen_dataset_ops import iterator_get_next

from dalitf_reference.signature import packed_like


class FlatIterator(OwnedIterator):
    """TensorFlow's own iterator, for elements that are flat tuples of tensors."""

    def __init__(self, dataset: tf.data.Dataset) -> None:
        with colocate_with(dataset._variant_tensor):
            super().__init__(dataset)

    def __next__(self) -> Any:
        # The end is an error status, which an asynchronous op would report too late.
        if not (tf.executing_eagerly() and tf.config.experimental.get_synchronous_execution()):
            return super().__next__()
        try:
            tensors = iterator_get_next(
                self._iterator_resource, self._flat_output_types, self._flat_output_shapes
            )
        except tf.errors.OutOfRangeError:
            raise StopIteration from None
        return packed_like(self.element_spec, tensors)
