"""Sharded datasets of numbered samples, and a formula for the batches that they must yield."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import Pipeline

from dalitf_conformance.support.arrays import Batch, numbered
from dalitf_conformance.support.bridge import Bridge, Dataset
from dalitf_conformance.support.data import read


@dataclass(frozen=True)
class ShardLayout:
    samples: int
    shards: int
    batch_size: int
    stick: bool = False
    pad: bool = False

    def pipeline(self, bridge: Bridge, shard: int, **shuffling: Any) -> Pipeline:
        options = {"stick_to_shard": self.stick, "pad_last_batch": self.pad, **shuffling}
        return bridge.pipeline(
            lambda: read(numbered(self.samples), shard_id=shard, num_shards=self.shards, **options),
            self.batch_size,
        )

    def dataset(self, bridge: Bridge, shard: int, **shuffling: Any) -> Dataset:
        pipeline = self.pipeline(bridge, shard, **shuffling)
        return bridge.dataset(pipeline, tf.int64, (self.batch_size,))

    def batches(self, shard: int, steps: int) -> list[Batch]:
        numbers = np.fromiter(islice(self._numbers(shard), steps * self.batch_size), np.int64)
        return [(batch,) for batch in numbers.reshape(steps, self.batch_size)]

    def members(self, shard: int, epoch: int) -> range:
        current = shard if self.stick else (shard + epoch) % self.shards
        return range(*(self.samples * edge // self.shards for edge in (current, current + 1)))

    @property
    def steps_per_epoch(self) -> int:
        """The number of batches in the largest shard."""
        return -(-self.samples // (self.shards * self.batch_size))

    def _numbers(self, shard: int) -> Iterator[int]:
        for epoch in count():
            members = self.members(shard, epoch)
            yield from members
            if self.pad:
                yield from [members[-1]] * (self.steps_per_epoch * self.batch_size - len(members))
