"""Reads the pipeline's batches through the plugin. Each method runs in a new child process."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import tensorflow as tf

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_main import note
from dalitf_harness.pipeline_check.batches import Batch, OutputDigest
from dalitf_harness.pipeline_check.declaration import Declaration
from dalitf_harness.pipeline_check.load_pipeline import LoadedPipeline, load_pipeline
from dalitf_harness.pipeline_check.target import PipelineTarget


@dataclass(frozen=True)
class SavedCheckpoint:
    """`following` are the batches that the iterator gave after it was saved."""

    following: list[Batch]
    was_enabled: bool


@dataclass(frozen=True)
class PluginRun:
    target: PipelineTarget
    settings: Settings
    declaration: Declaration

    def batches(self, steps: int) -> list[Batch]:
        with tf.device(self.declaration.device):
            return _take(self._iterator(load_pipeline(self.target, self.settings)), steps)

    def save(self, path: str, before: int, after: int) -> SavedCheckpoint:
        loaded = load_pipeline(self.target, self.settings, checkpointing=True)
        with tf.device(self.declaration.device):
            iterator = self._iterator(loaded)
            _take(iterator, before)
            note("while saving")
            tf.train.Checkpoint(iterator=iterator).write(path)
            return SavedCheckpoint(
                _take(iterator, after), "enable_checkpointing" not in loaded.adjusted
            )

    def restore(self, path: str, steps: int) -> list[Batch]:
        loaded = load_pipeline(self.target, self.settings, checkpointing=True)
        with tf.device(self.declaration.device):
            iterator = self._iterator(loaded)
            note("while restoring")
            tf.train.Checkpoint(iterator=iterator).read(path).assert_consumed()
            return _take(iterator, steps)

    def _iterator(self, loaded: LoadedPipeline) -> Any:
        note("while making the dataset and its iterator")
        return iter(self.declaration.dataset(loaded.api, loaded.pipeline))


def _take(iterator: Any, steps: int) -> list[Batch]:
    batches: list[Batch] = []
    note("at batch 0")
    for element in islice(iterator, steps):
        batches.append(tuple(OutputDigest.of(each.dtype.name, each.numpy()) for each in element))
        note(f"at batch {len(batches)}")
    return batches
