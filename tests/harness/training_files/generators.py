"""Data from Python, without a seed or a batch size."""

import random

import numpy as np
from nvidia.dali import fn, pipeline_def


@pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)
def unseeded():
    return fn.external_source(lambda: np.float32([random.random(), np.random.rand()]))


@pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)
def flattened(copy=False):
    x = fn.external_source(lambda: np.full((2, 3, 4), 77, np.int32))
    return fn.reshape(fn.copy(x) if copy else x, shape=[-1])


@pipeline_def(num_threads=1, device_id=None)
def eights():
    return fn.external_source(lambda: np.zeros((8, 2), np.int8))


batches_of_eight = eights()
