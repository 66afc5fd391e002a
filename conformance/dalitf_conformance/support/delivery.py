"""Sends known samples through DALI readers and the subject, and compares what arrives."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from nvidia.dali import Pipeline

from dalitf_conformance.support.arrays import Array
from dalitf_conformance.support.bridge import Bridge, Dataset
from dalitf_conformance.support.data import read
from dalitf_conformance.support.executors import Executor
from dalitf_conformance.support.expect import expect_batches
from dalitf_conformance.support.oracles import cycled

Samples = Sequence[Array] | Array
_DEFAULT_EXECUTOR = Executor()


def dtypes_of(outputs: Sequence[Samples]) -> tuple[Any, ...]:
    return tuple(tf.as_dtype(samples[0].dtype) for samples in outputs)


def readers(
    bridge: Bridge, outputs: Sequence[Samples], batch_size: int, **options: Any
) -> Pipeline:
    """A pipeline with one reader for each output. Each reader repeats its samples."""
    return bridge.pipeline(lambda: [read(samples) for samples in outputs], batch_size, **options)


def delivering(
    bridge: Bridge,
    outputs: Sequence[Samples],
    batch_size: int,
    shapes: Any = None,
    executor: Executor = _DEFAULT_EXECUTOR,
    **options: Any,
) -> Dataset:
    """The subject's dataset of `readers`, with the correct types declared."""
    pipeline = readers(bridge, outputs, batch_size, **executor.pipeline_options)
    options = {**executor.dataset_options, **options}
    return bridge.dataset(pipeline, dtypes_of(outputs), shapes, **options)


def expect_delivered(
    bridge: Bridge,
    outputs: Sequence[Samples],
    batch_size: int,
    steps: int,
    what: str = "",
    **options: Any,
) -> None:
    """The first batches of `delivering` are the samples in order, bit for bit."""
    dataset = delivering(bridge, outputs, batch_size, **options)
    expected = cycled(*outputs, batch_size=batch_size, steps=steps)
    expect_batches(bridge.take(dataset, steps), expected, what)
