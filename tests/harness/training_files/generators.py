"""Data from Python: iterators that shuffle, sources that share state, and encoded files."""

import random
from pathlib import Path

import numpy as np
from nvidia.dali import fn, pipeline_def

small = pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)
FILES = sorted(Path("images").glob("*/*.png"))


class Shuffled:
    def __init__(self):
        self.numbers, self.random = list(range(20)), random.Random(0)

    def __iter__(self):
        self.random.shuffle(self.numbers)
        self.left = iter(self.numbers)
        return self

    def __next__(self):
        return np.int32([next(self.left), next(self.left)])


@small
def unseeded():
    return fn.external_source(lambda: np.float32([random.random(), np.random.rand()]))


@small
def shuffles_on_iter():
    return fn.external_source(Shuffled())


@small
def encoded(batch=True):
    def read(n):
        return np.fromfile(FILES[n % len(FILES)], np.uint8)

    source = (
        (lambda n: [read(2 * n), read(2 * n + 1)]) if batch else (lambda i: read(i.idx_in_epoch))
    )
    return fn.resize(fn.decoders.image(fn.external_source(source, batch=batch)), size=(4, 4))


@pipeline_def(num_threads=1, device_id=None)
def batches_of_eight():
    return fn.external_source(lambda: np.zeros((8, 2), np.int8))
