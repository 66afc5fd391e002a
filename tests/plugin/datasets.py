"""Small pipelines and datasets on the CPU."""

import tensorflow as tf
from nvidia.dali import Pipeline, fn

BATCH_SIZE = 4
ON_CPU = {"batch_size": BATCH_SIZE, "num_threads": 1, "device_id": None}


def pipeline_of(graph, **options):
    pipeline = Pipeline(seed=1, **ON_CPU, **options)
    with pipeline:
        pipeline.set_outputs(*graph())
    return pipeline


def echo(dali_tf, *inputs, dtype=tf.int64, **options):
    """A dataset with an output for each input."""
    named = {f"input{number}": each for number, each in enumerate(inputs)}
    pipeline = pipeline_of(lambda: [fn.external_source(name=name) for name in named], **options)
    return dali_tf.experimental.DALIDatasetWithInputs(
        pipeline, (dtype,) * len(named), input_datasets=named, **ON_CPU
    )


def sourced(dali_tf, source, dtype, **options):
    pipeline = pipeline_of(lambda: [fn.external_source(source, **options)])
    return dali_tf.experimental.DALIDatasetWithInputs(pipeline, dtype, **ON_CPU)


def lists(batches):
    """The first output of each batch."""
    return [batch[0].numpy().tolist() for batch in batches]


def address(tensor):
    return tensor._numpy().ctypes.data  # `numpy()` would copy.
