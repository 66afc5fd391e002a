"""Evidence from the CUDA driver of the GPU on which a pipeline ran.

The device of an output does not prove it, because DALI copies between GPUs. But a pipeline with a
large intermediate result and small outputs takes memory only on the GPU where it runs.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import tensorflow as tf
from nvidia.dali import Pipeline, fn

from dalitf_conformance.areas.placement import driver
from dalitf_conformance.areas.placement.grids import BATCH_SIZE, Grids
from dalitf_conformance.areas.placement.host_memory import MIB
from dalitf_conformance.support.bridge import GPU
from dalitf_conformance.support.expect import expect_equal
from dalitf_harness import context
from dalitf_harness.isolation.child_main import SiblingEnded
from dalitf_harness.isolation.messages import JobResult

_INTERMEDIATE = Grids(8192)
_ENOUGH = _INTERMEDIATE.batch_bytes * 3 // 4


def with_large_intermediate(nodes: Sequence[Any]) -> list[Any]:
    """The values of float32 `nodes` on the GPU, in a pipeline of batch size `BATCH_SIZE`."""
    zero = fn.reductions.max(_INTERMEDIATE.node(GPU)) * 0.0
    return [node.gpu() + zero for node in nodes]


@contextmanager
def running_on(*gpus: int) -> Iterator[None]:
    """The block must run a pipeline `with_large_intermediate` on each of these GPUs.

    DALI keeps freed memory in a pool, so this works once for each GPU in a process.
    """
    before = {gpu: _mapped(gpu) for gpu in gpus}
    yield
    for gpu, old in before.items():
        growth = _mapped(gpu) - old
        if growth < _ENOUGH:
            _require_visible(gpu)
            raise AssertionError(
                f"the pipeline did not run on GPU {gpu}: it needs "
                f"{_INTERMEDIATE.batch_bytes // MIB} MiB, and the driver shows "
                f"{growth // MIB} MiB more on that GPU"
            )


def expect_held_by(gpu: int | None, tensors: Sequence[Any], what: str) -> None:
    """The driver confirms that the tensors' bytes are on that GPU, or on none."""
    for number, tensor in enumerate(tensors):
        holder = driver.gpu_holding(tf.experimental.dlpack.to_dlpack(tensor))
        expect_equal(holder, gpu, f"{what}, output {number}: the GPU that holds its memory")


def _mapped(gpu: int) -> int:
    context.note(f"Asking the driver for the memory of GPU {gpu}")
    return driver.device_bytes(gpu)


def _require_visible(gpu: int) -> None:
    """If DALI alone leaves no evidence either, the host cannot run the check."""
    before = _mapped(gpu)
    _run_dali_alone(gpu)
    if _mapped(gpu) - before < _ENOUGH:
        problem = f"the driver does not show the memory that DALI alone takes on GPU {gpu}"
        raise SiblingEnded(JobResult("not_run", problem))


def _run_dali_alone(gpu: int) -> None:
    pipeline = Pipeline(BATCH_SIZE, num_threads=1, device_id=gpu, prefetch_queue_depth=1)
    with pipeline:
        pipeline.set_outputs(_INTERMEDIATE.node(GPU))
    pipeline.build()
    pipeline.run()
