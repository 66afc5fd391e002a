"""Runs the pipeline in DALI alone, in a child process."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_main import note
from dalitf_harness.pipeline_check.batches import Batch, OutputDigest
from dalitf_harness.pipeline_check.load_pipeline import load_pipeline
from dalitf_harness.pipeline_check.target import PipelineTarget

_PYTHON_OPERATORS = ("PythonFunction", "NumbaFunc", "JaxFunction")


class GpuNeeded(Exception):
    """The pipeline has GPU operators, and the check runs without a GPU."""


@dataclass(frozen=True)
class StandaloneRun:
    """`shards` has each reader's `shard_id` and `num_shards`. `batches` is empty if none ran."""

    call: str
    parameters: tuple[str, ...]
    adjusted: dict[str, Any]
    options: dict[str, Any]
    python_operators: list[str]
    has_sources: bool
    has_split_source: bool
    unfed_inputs: list[str]
    shards: dict[str, tuple[int, int]]
    on_gpu: list[bool]
    batches: list[Batch]


def run_standalone(target: PipelineTarget, settings: Settings, steps: int) -> StandaloneRun:
    note(f"while running {target.path}; is its own work under `if __name__ == '__main__'`?")
    loaded = load_pipeline(target, settings)
    pipeline = loaded.pipeline
    note("while building the pipeline")
    pipeline.start_py_workers()  # This defines the graph, which needs no GPU.
    # DALI has no public list of a pipeline's operators.
    devices = {node._op.device for node in pipeline._ops}
    if settings.device == "cpu" and devices | {o.device for o in pipeline._graph_outputs} != {
        "cpu"
    }:
        raise GpuNeeded
    pipeline.build()
    kinds = [(type(node._op).__name__, node) for node in pipeline._ops]
    inputs = [node for kind, node in kinds if kind == "ExternalSource"]
    unfed = sorted(node.name for node in inputs if node._callback is None)
    on_gpu: list[bool] = []
    batches = []
    for step in range(0 if unfed else steps):
        note(f"at batch {step}")
        try:
            outputs = pipeline.run()
        except StopIteration:
            break
        on_gpu = [type(output).__name__.endswith("GPU") for output in outputs]
        batches.append(tuple(map(_digest, outputs, on_gpu)))
    return StandaloneRun(
        call=loaded.call,
        parameters=loaded.parameters,
        adjusted=loaded.adjusted,
        options=_options(pipeline),
        python_operators=sorted({k for k, _ in kinds if any(p in k for p in _PYTHON_OPERATORS)}),
        has_sources=len(unfed) < len(inputs),
        has_split_source=any(node._output_index is not None for node in inputs),
        unfed_inputs=unfed,
        shards={
            name: (facts["shard_id"], facts["number_of_shards"])
            for name, facts in pipeline.reader_meta().items()
        },
        on_gpu=on_gpu,
        batches=batches,
    )


def _digest(output: Any, on_gpu: bool) -> OutputDigest:
    output = output.as_cpu() if on_gpu else output
    samples = [np.array(output[index]) for index in range(len(output))]
    return OutputDigest.of(samples[0].dtype, samples)


def _options(pipeline: Any) -> dict[str, Any]:
    """The options that the dataset takes from its own arguments, not from the pipeline."""
    options = {name: getattr(pipeline, name) for name in ("num_threads", "device_id")}
    return {"batch_size": pipeline.max_batch_size, **options}
