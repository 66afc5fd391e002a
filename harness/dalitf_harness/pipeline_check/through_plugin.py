"""Reads the pipeline's batches through the plugin. Each method runs in a new child process."""

from dataclasses import dataclass

import tensorflow as tf

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_main import note
from dalitf_harness.pipeline_check.batches import Batch, OutputDigest
from dalitf_harness.pipeline_check.declaration import Declaration
from dalitf_harness.pipeline_check.iterators import EagerIterator, GraphIterator, iterate, take
from dalitf_harness.pipeline_check.load_pipeline import (
    LoadedPipeline,
    load_as_written,
    load_pipeline,
)
from dalitf_harness.pipeline_check.target import EVALUATED_CODE, PipelineTarget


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
        loaded = load_pipeline(self.target, self.settings)
        with tf.device(self.declaration.device):
            return _digests(self._iterator(loaded), steps)

    def save(self, path: str, before: int, after: int) -> SavedCheckpoint:
        loaded = load_pipeline(self.target, self.settings, checkpointing=True)
        with tf.device(self.declaration.device):
            iterator = self._iterator(loaded)
            _digests(iterator, before)
            note("while saving")
            iterator.save(path)
            was_enabled = "enable_checkpointing" not in loaded.adjusted
            return SavedCheckpoint(_digests(iterator, after), was_enabled)

    def restore(self, path: str, steps: int) -> list[Batch]:
        loaded = load_pipeline(self.target, self.settings, checkpointing=True)
        with tf.device(self.declaration.device):
            iterator = self._iterator(loaded)
            note("while restoring")
            iterator.restore(path)
            return _digests(iterator, steps)

    def run_as_printed(self, code: str) -> None:
        """Runs `code` after the unchanged file, and reads a batch from its `dataset`."""
        namespace = load_as_written(self.target, self.settings)
        note("while running the declaration")
        exec(compile(code, EVALUATED_CODE, "exec"), namespace)
        with tf.device(self.declaration.device):
            iterate(namespace["dataset"]).next_arrays()

    def run_own_declaration(self, steps: int) -> None:
        """Reads batches with the arguments that the file gives, but on the device of this check."""
        loaded = load_pipeline(self.target, self.settings)
        own = loaded.own_declaration
        assert own is not None
        assert own.maker is not None
        options = {**own.options, "device_id": self.declaration.options["device_id"]}
        with tf.device(self.declaration.device):
            dataset = own.maker(loaded.pipeline, **options | {"fail_on_device_mismatch": False})
            for _ in take(iterate(dataset), steps):
                pass

    def _iterator(self, loaded: LoadedPipeline) -> EagerIterator | GraphIterator:
        note("while making the dataset")
        return iterate(self.declaration.dataset(loaded.api, loaded.pipeline, loaded.own_inputs))


def _digests(iterator: EagerIterator | GraphIterator, steps: int) -> list[Batch]:
    batches = take(iterator, steps)
    return [tuple(OutputDigest.of(array.dtype, array) for array in batch) for batch in batches]
