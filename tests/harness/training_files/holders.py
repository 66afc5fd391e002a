"""Classes and functions that keep their pipeline, or hand out only a dataset."""

from functools import partial

import nvidia.dali.plugin.tf as dali_tf
import tensorflow as tf
from nvidia.dali import Pipeline, fn, pipeline_def


@pipeline_def(num_threads=1, seed=2)
def rows(root, scale=1):
    return fn.readers.numpy(file_root=root) * scale


class Preprocessor:
    def __init__(self, batch_size, device_id=0):
        self._pipe = rows("data", batch_size=batch_size, device_id=device_id)
        self.dataset = dali_tf.DALIDataset(
            self._pipe, output_dtypes=tf.int32, batch_size=batch_size, device_id=device_id
        )


class GpuHostPreprocessor(Preprocessor):
    def __init__(self):
        super().__init__(2, 0)


class Module:
    def __init__(self, root):
        self.root = root

    def train(self, batch_size):
        return rows(self.root, batch_size=batch_size, device_id=None)


def splits(batch_size=2):
    made = {name: rows("data", n, batch_size=batch_size) for n, name in enumerate(["train", "val"])}
    return made, 8


def warmed_up():
    pipe = rows("data", batch_size=3, device_id=None)
    pipe.build()
    pipe.run()
    return pipe


def input_fn(dtype=tf.int32):
    pipe = Pipeline(2, 1, 0, seed=1)
    pipe.set_outputs(fn.readers.numpy(file_root="data"))
    return dali_tf.DALIDataset(pipeline=pipe, output_dtypes=dtype, batch_size=2).prefetch(1)


doubled = partial(rows, "data", scale=2, batch_size=2)
