"""The pipelines to time. Most only copy their output once, so the plugin's cost is visible."""

import io
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dalitf_harness.host.machine import usable_cores

INPUT_NAME = "values"
_INPUT_BATCHES = 5
_SEED = 1234
_JPEG_SIZE = (375, 500)
# How the batches are taken, and its words in a description.
CONSUMERS = {
    "next": "eager next()",
    "step": "a tf.function step",
    "fit": "Keras fit",
    "one-device": "a step under OneDeviceStrategy",
    "mirrored": "a step under MirroredStrategy",
    "multi-worker": "a step under MultiWorkerMirroredStrategy",
}
STRATEGIES = ("one-device", "mirrored", "multi-worker")


@dataclass(frozen=True)
class Task:
    """A pipeline, and the way its batches are taken.

    `shape` is that of one float32 batch. `fed_by` is what an input dataset yields, if any. On a GPU
    that dataset goes through `copy_to_device`, unless `inputs_on_host` is set.
    """

    name: str
    shape: tuple[int, ...]
    fed_by: Literal["samples", "batches"] | None = None
    _: KW_ONLY
    consumer: str = "next"
    inputs_on_host: bool = False
    decodes_jpeg: bool = False

    @property
    def description(self) -> str:
        origin = "decoded from JPEG, with labels" if self.decodes_jpeg else "with labels"
        if self.fed_by:
            place = " on the host" if self.inputs_on_host else ""
            origin = f"from an input dataset of {self.fed_by}{place}"
        return f"{'x'.join(map(str, self.shape))} float32, {origin}; {CONSUMERS[self.consumer]}"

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
                if self.decodes_jpeg:
                    images = _decoded(self.shape[1:3], device)
                else:
                    images = types.Constant(_ramp(self.shape[1:]), device=device)
                pipeline.set_outputs(images, labels.gpu() if device == "gpu" else labels)
        return pipeline

    def _own_feed(self, device: str) -> dict[str, Any]:
        batches = [list(b) if self.fed_by == "samples" else b for b in self.input_batches()]
        return {"source": batches, "cycle": True, "no_copy": device == "cpu"}


_IMAGES, _TINY, _INPUTS = (256, 224, 224, 3), (4, 4), (32, 64, 64, 3)
STEP_WITHOUT_STRATEGY = Task("step-images", _IMAGES, consumer="step")
TASKS = {
    task.name: task
    for task in (
        STEP_WITHOUT_STRATEGY,
        Task("step-tiny", _TINY, consumer="step"),
        Task("step-host-samples", _INPUTS, "samples", consumer="step", inputs_on_host=True),
        Task("step-jpeg", (32, 224, 224, 3), consumer="step", decodes_jpeg=True),
        *(Task(f"step-{strategy}", _IMAGES, consumer=strategy) for strategy in STRATEGIES),
        Task("fit", _IMAGES, consumer="fit"),
        Task("images", (64, 224, 224, 3)),
        Task("tiny", _TINY),
        Task("input-samples", _INPUTS, "samples"),
        Task("input-batches", _INPUTS, "batches"),
    )
}


def _decoded(size: tuple[int, ...], device: str) -> Any:
    """The usual training steps for images, on one JPEG file that is embedded in the pipeline."""
    from nvidia.dali import fn, types
    from PIL import Image

    rows, columns = np.indices(_JPEG_SIZE)
    noise = np.random.default_rng(_SEED).integers(32, size=(*_JPEG_SIZE, 3))
    pixels = np.stack([rows // 2, columns // 3, (rows + columns) // 4], axis=-1) + noise
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(file, "JPEG")
    encoded = types.Constant(np.frombuffer(file.getvalue(), np.uint8), device="cpu")
    images = fn.decoders.image(encoded, device="mixed" if device == "gpu" else "cpu")
    images = fn.random_resized_crop(images, size=size, seed=_SEED)
    return fn.crop_mirror_normalize(images, mean=128.0, std=64.0, output_layout="HWC")


def _ramp(shape: tuple[int, ...]) -> NDArray[np.float32]:
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
