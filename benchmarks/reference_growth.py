"""Measures the reference's growth in memory, threads and files over many batches and iterators."""

import gc
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import tensorflow as tf
from nvidia.dali import Pipeline, fn

import dalitf_reference as dali_tf
from dalitf_conformance.areas.robustness.usage import meters

OPTIONS = {"batch_size": 8, "num_threads": 2, "device_id": None}
METERS = meters(heap_allowance=0)


def fed_dataset(*, exec_dynamic: bool) -> Any:
    """A batch is 32 KiB in and 64 KiB out, so a leaked one is visible."""
    pipeline = Pipeline(exec_dynamic=exec_dynamic, **OPTIONS)
    with pipeline:
        pipeline.set_outputs(fn.external_source(name="x"), fn.random.uniform(shape=[1024]))
    inputs = {"x": tf.data.Dataset.from_tensors(tf.ones(1024)).repeat()}
    return dali_tf.experimental.DALIDatasetWithInputs(
        pipeline, (tf.float32, tf.float32), input_datasets=inputs, **OPTIONS
    )


def take_batches(iterator: Iterator[Any], count: int) -> None:
    deque(islice(iterator, count), maxlen=0)


def make_iterators(dataset: Any, count: int) -> None:
    for _ in range(count):
        next(iter(dataset))


def levels_after(work: Callable[[int], None], count: int) -> list[int]:
    work(count)
    gc.collect()
    return [meter.read() for meter in METERS]


def report(what: str, work: Callable[[int], None], count: int) -> None:
    """Runs a tenth of the work first, to fill pools and caches."""
    levels = zip(METERS, levels_after(work, count // 10), levels_after(work, count), strict=True)
    growth = ", ".join(f"{after - before:+,} {meter.name}" for meter, before, after in levels)
    print(f"{count:,} {what}: {growth}")


if __name__ == "__main__":
    with tf.device("/CPU:0"):
        for dynamic in (True, False):
            dataset = fed_dataset(exec_dynamic=dynamic)
            report(f"batches, exec_dynamic={dynamic}", partial(take_batches, iter(dataset)), 10_000)
            report(f"iterators, exec_dynamic={dynamic}", partial(make_iterators, dataset), 500)
