"""A `source` sees the calls that it sees in standalone DALI."""

import itertools
from contextlib import suppress

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_equal
from nvidia.dali import fn

from plugin.datasets import BATCH_SIZE, ON_CPU, lists, pipeline_of, sourced

LENGTH = 9


class Rewinding:
    """Its own iterator. Each item tells how often `__iter__` was called."""

    def __init__(self):
        self.calls = []

    def __iter__(self):
        self.calls.append("iter")
        self.items = self.epoch()
        return self

    def __next__(self):
        self.calls.append("next")
        return next(self.items)

    def epoch(self):
        number = self.calls.count("iter")
        return (np.int64([100 * number + index]) for index in range(LENGTH))


class Reshuffling(Rewinding):
    def __iter__(self):
        super().__iter__()
        return itertools.starmap(self.__next__, itertools.repeat(()))


class Generating(Rewinding):
    def __iter__(self):
        super().__iter__()
        for item in self.items:
            self.calls.append("next")
            yield item


KINDS = {kind.__name__: kind for kind in (Rewinding, Reshuffling, Generating)}


def standalone(pipeline, steps=None):
    batches = []
    with suppress(StopIteration):
        while len(batches) != steps:
            batches.append(pipeline.run()[0].as_array().tolist())
    return batches


def pipeline_with(source, **options):
    return pipeline_of(lambda: [fn.external_source(source, **options)])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("batch", [True, False])
def test_each_epoch_has_the_calls_of_a_new_pipeline(dali_tf, kind, batch):
    source, twin = KINDS[kind](), KINDS[kind]()
    dataset = sourced(dali_tf, source, tf.int64, batch=batch)
    for _ in range(3):
        assert_equal(lists(dataset), standalone(pipeline_with(twin, batch=batch)))
        assert_equal(source.calls, twin.calls)


@pytest.mark.parametrize("kind", KINDS)
def test_cycling_rewinds_once_an_epoch(dali_tf, kind):
    options = {"batch": False, "cycle": True}
    dataset = sourced(dali_tf, KINDS[kind](), tf.int64, **options)
    assert_equal(lists(dataset.take(8)), standalone(pipeline_with(KINDS[kind](), **options), 8))


def test_every_source_reaches_its_end(dali_tf):
    """Otherwise sources that rewind at their end would be out of step in the next epoch."""

    def rewinding_at_its_end():
        numbers = itertools.cycle([0, 1, None])
        return lambda: next(iter(())) if (n := next(numbers)) is None else np.int64([n])

    pipeline = pipeline_of(lambda: [fn.external_source(rewinding_at_its_end()) for _ in range(2)])
    dataset = dali_tf.experimental.DALIDatasetWithInputs(pipeline, (tf.int64,) * 2, **ON_CPU)
    for _ in range(2):
        assert_equal(np.array(list(dataset)).tolist(), [[[0], [0]], [[1], [1]]])


@pytest.mark.parametrize("alone_first", [True, False])
def test_the_pipeline_also_runs_alone(dali_tf, alone_first):
    expected = np.arange(3 * BATCH_SIZE).reshape(3, -1)
    pipeline = pipeline_with(list(expected))
    seen = standalone(pipeline) if alone_first else None
    dataset = dali_tf.experimental.DALIDatasetWithInputs(pipeline, tf.int64, **ON_CPU)
    assert_equal([lists(dataset), seen or standalone(pipeline)], [expected.tolist()] * 2)
