"""The pipelines to time. Each only copies its output once, so the plugin's cost is visible."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dalitf_harness.host.machine import usable_cores

INPUT_NAME = "values"
_INPUT_BATCHES = 5
_SEED = 1234


@dataclass(frozen=True)
class Task:
    """`shape` is that of one float32 batch. `fed_by` is what an input dataset yields, if any."""

    name: str
    shape: tuple[int, ...]
    fed_by: Literal["samples", "batches"] | None = None

    @property
    def description(self) -> str:
        origin = f"from an input dataset of {self.fed_by}" if self.fed_by else "with labels"
        return f"{'x'.join(map(str, self.shape))} float32, {origin}"

    @property
    def output_shapes(self) -> tuple[tuple[int, ...], ...]:
        return (self.shape,) if self.fed_by else (self.shape, self.shape[:1])

    def input_batches(self) -> NDArray[np.float32]:
        return _ramp((_INPUT_BATCHES, *self.shape))

    def pipeline(self, device: str, *, standalone: bool) -> Any:
        """Every batch differs from the one before, so that a stale or skipped one is seen."""
        from nvidia.dali import Pipeline, fn, types

        pipeline = Pipeline(
            batch_size=self.shape[0],
            num_threads=min(usable_cores(), 4),
            device_id=0 if device == "gpu" else None,
            seed=_SEED,
        )
        with pipeline:
            if self.fed_by:
                feed = self._own_feed(device) if standalone else {}
                values = fn.external_source(name=INPUT_NAME, device=device, **feed)
                pipeline.set_outputs(fn.copy(values))
            else:
                labels = fn.random.uniform(range=(0, 1000), seed=_SEED)
                pattern = types.Constant(_ramp(self.shape[1:]), device=device)
                pipeline.set_outputs(pattern, labels.gpu() if device == "gpu" else labels)
        return pipeline

    def _own_feed(self, device: str) -> dict[str, Any]:
        batches = [list(b) if self.fed_by == "samples" else b for b in self.input_batches()]
        return {"source": batches, "cycle": True, "no_copy": device == "cpu"}


TASKS = {
    task.name: task
    for task in (
        Task("images", (64, 224, 224, 3)),
        Task("tiny", (4, 4)),
        Task("input-samples", (32, 64, 64, 3), "samples"),
        Task("input-batches", (32, 64, 64, 3), "batches"),
    )
}


def _ramp(shape: tuple[int, ...]) -> NDArray[np.float32]:
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
