"""Pipelines as users write them. The readers take the files in `data/`."""

import os

import numpy as np
import nvidia.dali.plugin.tf  # noqa: F401
from nvidia.dali import Pipeline, fn, pipeline_def, types

small = pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)


def samples(root="data", **shards):
    return fn.readers.numpy(file_root=root, random_shuffle=True, name="files", **shards)


@pipeline_def
def training(root, shard_id=0, num_shards=1):
    values = samples(root, shard_id=shard_id, num_shards=num_shards)
    return values, fn.random.uniform()


def factory(batch_size):
    pipeline = Pipeline(batch_size, 1, 0)
    with pipeline:
        pipeline.set_outputs(samples())
    return pipeline


ready_made = factory(3)


@small
def growing():
    batches = [np.ones((2, rows, 4), np.uint8) for rows in (1, 2, 3)]
    return fn.external_source(source=batches)


@small
def ragged():
    return samples(), fn.external_source(lambda: [np.zeros(1, np.int8), np.zeros(2, np.int8)])


@small
def with_python():
    return fn.python_function(samples(), function=np.negative)


@small
def unfed():
    return fn.external_source(name="images")


@small
def split_source():
    return tuple(fn.external_source(lambda: [np.ones((2, 1), np.int8)] * 2, num_outputs=2))


@small
def unrepeatable():
    return fn.external_source(lambda: np.frombuffer(os.urandom(16), np.uint8).reshape(2, 8).copy())


@small
def doubles():
    return fn.cast(samples(), dtype=types.FLOAT64)


@small
def on_gpu():
    return samples().gpu()


@small
def drops_shard_id(shard_id, num_shards):
    return samples(num_shards=num_shards)


@small
def takes_no_shard_id(num_shards):
    return samples(num_shards=num_shards)


@small
def ignores_shards(shard_id, num_shards):
    return fn.random.uniform()


def undecorated():
    return 1


def aborting():
    os.abort()
