"""Large numbered samples that DALI makes on the device from a few numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from nvidia.dali import fn

from dalitf_conformance.support.arrays import Array, Batch
from dalitf_conformance.support.bridge import Device
from dalitf_conformance.support.data import read

BATCH_SIZE = 2
# A prime, so that a stale batch from a ring of buffers does not equal the expected one.
_SAMPLES = 61


@dataclass(frozen=True)
class Grids:
    """Square float32 samples, which differ from those of any other `series` in every element."""

    side: int
    series: int = 0

    def node(self, device: Device) -> Any:
        parts = read(map(self._column, range(_SAMPLES))), read([self._row()])
        column, row = (part.gpu() if device.kind == "gpu" else part for part in parts)
        return column + row

    def batch(self, step: int) -> Array:
        numbers = range(step * BATCH_SIZE, (step + 1) * BATCH_SIZE)
        return np.stack([self._column(number % _SAMPLES) + self._row() for number in numbers])

    def _column(self, number: int) -> Array:
        first = 1 + (self.series * _SAMPLES + number) * 2 * self.side
        return np.arange(first, first + self.side, dtype="float32")[:, None]

    def _row(self) -> Array:
        return np.arange(self.side, dtype="float32")[None, :]


def batches_of(*outputs: Grids, steps: int) -> list[Batch]:
    return [tuple(grids.batch(step) for grids in outputs) for step in range(steps)]


def late(nodes: list[Any], device: Device) -> list[Any]:
    """The values of `nodes`, delayed by some milliseconds of work on DALI's stream."""
    blurred = Grids(2048).node(device)
    for _ in range(6):
        blurred = fn.gaussian_blur(blurred, window_size=255)
    zero = fn.reductions.max(blurred) * 0.0
    return [node + zero for node in nodes]
