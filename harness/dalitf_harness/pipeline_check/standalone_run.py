"""Runs the pipeline in DALI alone, in a child process."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import Pipeline

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_main import note
from dalitf_harness.pipeline_check.arguments import SHARD_IDS
from dalitf_harness.pipeline_check.batches import Batch, OutputDigest
from dalitf_harness.pipeline_check.guesses import FED_INPUTS, SKIPPED_CODE, GuessLog
from dalitf_harness.pipeline_check.input_feed import InputFeed
from dalitf_harness.pipeline_check.load_pipeline import Origin, load_pipeline
from dalitf_harness.pipeline_check.sources import ExternalSource, watch_sources
from dalitf_harness.pipeline_check.target import PipelineTarget
from dalitf_reports.errors import InputError

_PYTHON_OPERATORS = ("PythonFunction", "NumbaFunc", "JaxFunction")


@dataclass(frozen=True)
class StandaloneRun:
    """`shards` has each reader's `shard_id` and `num_shards`. `batches` is empty if none ran.

    `own_declaration` is where the file makes a dataset of this pipeline, if it does.
    """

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
    origin: Origin = field(default_factory=Origin)
    guesses: dict[str, str] = field(default_factory=dict)
    sources: list[ExternalSource] = field(default_factory=list)
    reader_sizes: dict[str, int] = field(default_factory=dict)
    readers_without_shard_id: tuple[str, ...] = ()
    own_declaration: str = ""
    has_ended: bool = False
    has_checkpointing: bool = False
    has_static_executor: bool = False
    is_graph_mode: bool = False

    @property
    def shape_guesses(self) -> list[str]:
        """The guesses that can change the size or shape of a batch."""
        harmless = ("device_id", "num_threads", "seed", SKIPPED_CODE, FED_INPUTS, *SHARD_IDS)
        return [sentence for name, sentence in self.guesses.items() if name not in harmless]


def run_standalone(
    target: PipelineTarget, settings: Settings, steps: int, guess_file: Path | None = None
) -> StandaloneRun:
    guesses = GuessLog(guess_file)
    loaded = load_pipeline(target, settings, guesses=guesses)
    pipeline = loaded.pipeline
    # DALI has no public list of a pipeline's operators.
    kinds = {type(node._op).__name__ for node in pipeline._ops}
    python_operators = sorted(k for k in kinds if any(p in k for p in _PYTHON_OPERATORS))
    sources = watch_sources(pipeline, reorder=target.is_second_run)
    inputs = loaded.own_inputs
    unfed = sorted(s.name for s in sources if not s.has_source and s.name not in inputs)
    feed = None
    if inputs and not unfed:
        guesses.add(FED_INPUTS, "The input datasets were fed to DALI as NumPy arrays.")
        feed = InputFeed(pipeline, inputs, sources)
    note("while building the pipeline")
    pipeline.build()
    readers = pipeline.reader_meta()
    is_runnable = not (unfed or python_operators)
    fresh = _at_start(pipeline, target, bool(sources)) if is_runnable else None
    batches, on_gpu = _take(fresh, steps, feed) if fresh else ([], [])
    own = loaded.own_declaration
    return StandaloneRun(
        call="" if feed else loaded.call,
        parameters=loaded.parameters,
        adjusted=loaded.adjusted,
        options=_options(pipeline),
        python_operators=python_operators,
        has_sources=any(source.has_source for source in sources),
        has_split_source=any(source.is_split for source in sources),
        unfed_inputs=unfed,
        shards={name: (f["shard_id"], f["number_of_shards"]) for name, f in readers.items()},
        on_gpu=on_gpu,
        batches=batches,
        origin=loaded.origin,
        guesses=guesses.entries,
        sources=sources,
        reader_sizes={name: facts["epoch_size"] for name, facts in readers.items()},
        readers_without_shard_id=tuple(
            node.name
            for node in pipeline._ops
            if node.name in readers and not re.search(r"(?m)^\s*shard_id:", str(node.spec))
        ),
        own_declaration=own.place if own and own.maker else "",
        has_ended=len(batches) < steps,
        has_checkpointing=bool(getattr(pipeline, "_enable_checkpointing", False)),
        has_static_executor=not getattr(pipeline, "exec_dynamic", False),
        is_graph_mode=not tf.executing_eagerly(),
    )


def _at_start(pipeline: Pipeline, target: PipelineTarget, has_sources: bool) -> Pipeline:
    """A dataset runs a new copy of the pipeline, so one that has already run is copied too."""
    if pipeline._first_iter:
        return pipeline
    if has_sources:
        raise InputError(f"{target.name} has already read from its sources: remove its run() call")
    options = {name: value for name, value in _options(pipeline).items() if value is not None}
    copy = Pipeline.deserialize(pipeline.serialize(), **options)
    copy.build()
    return copy


def _take(pipeline: Pipeline, steps: int, feed: InputFeed | None) -> tuple[list[Batch], list[bool]]:
    """The batches, and for each output whether it is on the GPU."""
    on_gpu: list[bool] = []
    batches = []
    for step in range(steps):
        note(f"at batch {step}")
        if feed and not feed.feed():
            break
        try:
            outputs = pipeline.run()
        except StopIteration:
            break
        on_gpu = [type(output).__name__.endswith("GPU") for output in outputs]
        batches.append(tuple(map(_digest, outputs, on_gpu)))
    return batches, on_gpu


def _digest(output: Any, on_gpu: bool) -> OutputDigest:
    output = output.as_cpu() if on_gpu else output
    samples = [np.array(output[index]) for index in range(len(output))]
    return OutputDigest.of(samples[0].dtype, samples)


def _options(pipeline: Any) -> dict[str, Any]:
    """The options that the dataset takes from its own arguments, not from the pipeline."""
    options = {name: getattr(pipeline, name) for name in ("num_threads", "device_id")}
    return {"batch_size": pipeline.max_batch_size, **options}
