"""Data from Python, without a seed or a batch size."""

import random

import numpy as np
from nvidia.dali import fn, pipeline_def


@pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)
def unseeded():
    return fn.external_source(lambda: np.float32([random.random(), np.random.rand()]))


@pipeline_def(num_threads=1, device_id=None)
def eights():
    return fn.external_source(lambda: np.zeros((8, 2), np.int8))


batches_of_eight = eights()
