"""TensorFlow 1 style, with the legacy op."""

import nvidia.dali.plugin.tf as dali_tf
import tensorflow.compat.v1 as tf
from nvidia.dali import fn, pipeline_def

tf.disable_v2_behavior()
BATCH_SIZE = 3


@pipeline_def(num_threads=1, device_id=None, seed=4)
def shuffled():
    return fn.readers.numpy(file_root="data", random_shuffle=True)


def inputs(batch_size):
    return shuffled(batch_size=batch_size)


def model():
    op = dali_tf.DALIIterator()
    return op(inputs(BATCH_SIZE), shapes=[(BATCH_SIZE, 3)], dtypes=[tf.int32], device_id=None)
