"""Inputs from tf.data, in a function that returns only the dataset."""

import nvidia.dali.plugin.tf as dali_tf
import tensorflow as tf
from nvidia.dali import fn, pipeline_def


@pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)
def augment():
    images = fn.external_source(name="images", layout="HWC")
    return fn.flip(images, horizontal=fn.random.coin_flip()), fn.external_source(name="labels")


def make_dataset():
    images = tf.data.Dataset.from_tensor_slices(tf.reshape(tf.range(5 * 6), (5, 2, 3, 1)))
    labels = dali_tf.experimental.Input(tf.data.Dataset.range(10).batch(2), batch=True)
    return dali_tf.experimental.DALIDatasetWithInputs(
        augment(),
        input_datasets={"images": images, "labels": labels},
        output_dtypes=(tf.int32, tf.int64),
        batch_size=2,
        device_id=None,
    )
