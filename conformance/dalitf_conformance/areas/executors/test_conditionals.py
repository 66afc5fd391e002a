"""Pipelines that split their batches, and merge them again."""

from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import fn, pipeline_def

from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.bridge import SEED, Bridge
from dalitf_conformance.support.data import array_folder
from dalitf_conformance.support.executors import EXECUTORS, Executor
from dalitf_conformance.support.expect import expect_batches
from dalitf_conformance.support.marks import cases, requirement
from dalitf_conformance.support.oracles import cycled

# In batches of 4: all branches, then only the first, only the last, and all again.
BRANCHES = np.array([0, 1, 2, 1, 0, 0, 0, 0, 2, 2, 2, 2, 2, 0, 1], "int32")
VALUES = noise("int16", (len(BRANCHES), 2, 3)).astype("int32")


@pipeline_def(enable_conditionals=True, batch_size=4, num_threads=2, seed=SEED)
def branching(branch_folder: str, value_folder: str, on_gpu: bool) -> tuple[Any, Any]:
    branch = fn.readers.numpy(file_root=branch_folder)
    value = fn.readers.numpy(file_root=value_folder)
    if on_gpu:
        value = value.gpu()
    if branch == 0:
        result = value + 1
    elif branch == 1:
        result = value * 3
    else:
        result = value
    return result, value


@requirement("EXEC-006")
@cases("executor", EXECUTORS)
def test_conditionals(bridge: Bridge, executor: str) -> None:
    chosen = Executor(executor)
    pipeline = branching(
        str(array_folder(BRANCHES)),
        str(array_folder(VALUES)),
        on_gpu=bridge.device.kind == "gpu",
        device_id=bridge.device.id,
        **chosen.pipeline_options,
    )
    dataset = bridge.dataset(pipeline, (tf.int32,) * 2, ((4, 2, 3), None), **chosen.dataset_options)
    results = np.choose(BRANCHES.reshape(-1, 1, 1), [VALUES + 1, VALUES * 3, VALUES])
    expect_batches(bridge.take(dataset, 9), cycled(results, VALUES, batch_size=4, steps=9))
