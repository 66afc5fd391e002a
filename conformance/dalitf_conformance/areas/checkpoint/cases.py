"""Pipelines with every kind of state that a checkpoint must hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
from nvidia.dali import Pipeline, fn

from dalitf_conformance.support.arrays import Batch, noise, numbered
from dalitf_conformance.support.bridge import SEED, Bridge, Dataset
from dalitf_conformance.support.data import image_folder, read
from dalitf_conformance.support.oracles import standalone

Outputs = list[tuple[Any, str]]


def _reader(**options: Any) -> Callable[[int], Outputs]:
    return lambda samples: [(read(numbered(samples), **options), "int64")]


def _two_readers(samples: int) -> Outputs:
    payload = noise("float16", (samples + 1, 2, 3))
    return [(read(numbered(samples)), "int64"), (read(payload), "float16")]


def _random(_: int) -> Outputs:
    return [
        (fn.random.uniform(shape=[3]), "float32"),
        (fn.random.normal(shape=[2, 2]), "float32"),
        (fn.random.coin_flip(shape=[16]), "int32"),
    ]


def _augmented(samples: int) -> Outputs:
    root = str(image_folder("png", samples))
    files, labels = fn.readers.file(file_root=root, random_shuffle=True, initial_fill=4)
    crops = fn.random_resized_crop(fn.decoders.image(files), size=(8, 8))
    return [(crops, "uint8"), (labels, "int32")]


def _many_operators(_: int) -> Outputs:
    return [(fn.random.uniform(range=(0, n + 1)), "float32") for n in range(24)]


GRAPHS: dict[str, Callable[[int], Outputs]] = {
    "ordered": _reader(),
    "two_readers": _two_readers,
    "shuffled": _reader(random_shuffle=True, initial_fill=4),
    "reshuffled": _reader(shuffle_after_epoch=True),
    "sharded": _reader(num_shards=3, shard_id=1),
    "padded": _reader(num_shards=3, shard_id=2, stick_to_shard=True, pad_last_batch=True),
    "random": _random,
    "augmented": _augmented,
    "many_operators": _many_operators,
    # A checkpoint names its operators, so a long name gives a small pipeline a large checkpoint.
    "large_state": _reader(name="reader" * 20_000),
}


@dataclass(frozen=True)
class CheckpointCase:
    graph: str = "shuffled"
    samples: int = 10
    batch_size: int = 3
    depth: int = 2
    dynamic: bool = True
    checkpointing: bool = True
    seed: int | None = SEED

    def dataset(self, bridge: Bridge, **options: Any) -> Dataset:
        pipeline, dtypes = self._pipeline(bridge)
        return bridge.dataset(pipeline, dtypes, prefetch_queue_depth=self.depth, **options)

    def batches(self, bridge: Bridge, steps: int) -> list[Batch]:
        """The batches of an uninterrupted run in standalone DALI."""
        return standalone(self._pipeline(bridge)[0], steps)

    def _pipeline(self, bridge: Bridge) -> tuple[Pipeline, tuple[Any, ...]]:
        outputs: Outputs = []

        def graph() -> list[Any]:
            outputs.extend(GRAPHS[self.graph](self.samples))
            return [node for node, _ in outputs]

        executor = {} if self.dynamic else {"exec_dynamic": False}
        pipeline = bridge.pipeline(
            graph,
            self.batch_size,
            enable_checkpointing=self.checkpointing,
            seed=self.seed,
            **executor,
        )
        return pipeline, tuple(tf.as_dtype(dtype) for _, dtype in outputs)
