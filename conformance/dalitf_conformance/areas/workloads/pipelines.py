"""The pipelines of common training tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import tensorflow as tf
from nvidia.dali import Pipeline, fn, tfrecord, types

from dalitf_conformance.areas.workloads import files
from dalitf_conformance.support.bridge import Bridge, Dataset

# It does not divide an epoch.
BATCH_SIZE = 4
_SHUFFLED = {"random_shuffle": True, "initial_fill": 6}
_NORMAL = {"mean": [124.0, 116.0, 104.0], "std": [58.0, 57.0, 57.5]}
_CELLS = 38


@dataclass(frozen=True)
class Workload:
    """`graph` takes the kind of device. `outputs` has each output's type and sample shape."""

    graph: Callable[[str], Any]
    outputs: tuple[tuple[str, tuple[int | None, ...]], ...]

    @property
    def dtypes(self) -> tuple[Any, ...]:
        return tuple(tf.as_dtype(dtype) for dtype, _ in self.outputs)

    @property
    def shapes(self) -> tuple[tuple[int | None, ...], ...]:
        return tuple((BATCH_SIZE, *shape) for _, shape in self.outputs)

    def pipeline(self, bridge: Bridge) -> Pipeline:
        return bridge.pipeline(lambda: self.graph(bridge.device.kind), BATCH_SIZE)

    def dataset(self, bridge: Bridge, **options: Any) -> Dataset:
        return bridge.dataset(self.pipeline(bridge), self.dtypes, self.shapes, **options)


def augmented(encoded: Any, device: str, size: int, **options: Any) -> Any:
    """ImageNet's preprocessing.

    The mixed decoder may give any image to either of two backends, which round differently. So the
    CPU decodes, and the device does the rest.
    """
    images = fn.decoders.image(encoded)
    images = fn.random_resized_crop(images.gpu() if device == "gpu" else images, size=[size, size])
    options = {"output_layout": "HWC", **_NORMAL, **options}
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **options)


def classification(device: str, size: int, **options: Any) -> tuple[Any, Any]:
    records = fn.readers.tfrecord(
        path=[str(files.tfrecords() / f"{part}.tfrecord") for part in range(2)],
        index_path=[str(files.tfrecords() / f"{part}.idx") for part in range(2)],
        features={
            "image": tfrecord.FixedLenFeature((), tfrecord.string, ""),
            "label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
        },
        name="Reader",
        **_SHUFFLED,
    )
    return augmented(records["image"], device, size, **options), records["label"]


def _detection(device: str) -> tuple[Any, ...]:
    """As for SSD. Its anchors make the serialized pipeline large."""
    encoded, boxes, labels, ids = fn.readers.coco(
        file_root=str(files.coco()),
        annotations_file=str(files.coco() / "instances.json"),
        ltrb=True,
        ratio=True,
        image_ids=True,
        shuffle_after_epoch=True,
    )
    flip = fn.random.coin_flip()
    images = fn.decoders.image(encoded)
    images = fn.resize(images.gpu() if device == "gpu" else images, size=[60, 60])
    images = fn.crop_mirror_normalize(images, mirror=flip, **_NORMAL)
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=flip)
    anchors = [
        min(1.0, edge / _CELLS)
        for x, y, side in product(range(_CELLS), range(_CELLS), (6, 12, 18, 24))
        for edge in (x, y, x + side, y + side)
    ]
    targets, classes = fn.box_encoder(boxes, labels, anchors=anchors, offset=True, scale=60.0)
    return images, targets, classes, fn.pad(boxes, fill_value=-1), fn.pad(labels), ids


def _captions(device: str) -> tuple[Any, ...]:
    encoded, label, caption = fn.readers.webdataset(
        paths=[str(files.webdataset() / "0.tar")], ext=["jpg", "cls", "txt"], **_SHUFFLED
    )
    return augmented(encoded, device, 32), label, fn.pad(caption)


def _speech(device: str) -> tuple[Any, ...]:
    encoded, label = fn.readers.file(file_root=str(files.recordings()), **_SHUFFLED)
    signal, rate = fn.decoders.audio(encoded, dtype=types.FLOAT, downmix=True)
    power = fn.spectrogram(fn.preemphasis_filter(signal), window_length=256, window_step=128)
    mel = fn.to_decibels(fn.mel_filter_bank(power, sample_rate=16_000, nfilter=20))
    return fn.pad(mel), fn.pad(signal), rate, label


def _segmentation(device: str) -> tuple[Any, ...]:
    """As for 3D U-Net. Two readers stay in step because they have one seed."""
    corner = {f"crop_pos_{axis}": fn.random.uniform(range=[0.0, 1.0]) for axis in "xyz"}
    flips = {"horizontal": fn.random.coin_flip(), "depthwise": fn.random.coin_flip()}

    def patch(kind: str) -> Any:
        root = str(files.volumes())
        volume = fn.readers.numpy(file_root=root, file_filter=f"*_{kind}.npy", seed=5, **_SHUFFLED)
        return fn.flip(
            fn.crop(fn.reshape(volume, layout="CDHW"), crop=[8, 16, 12], **corner), **flips
        )

    return fn.normalize(patch("scan")), patch("mask")


_ANCHORS = 4 * _CELLS**2
WORKLOADS = {
    "classification": Workload(
        partial(classification, size=224), (("float32", (224, 224, 3)), ("int64", (1,)))
    ),
    # Tensor cores want a fourth channel.
    "mixed_precision": Workload(
        partial(classification, size=63, dtype=types.FLOAT16, output_layout="CHW", pad_output=True),
        (("float16", (4, 63, 63)), ("int64", (1,))),
    ),
    "detection": Workload(
        _detection,
        (
            ("float32", (3, 60, 60)),
            ("float32", (_ANCHORS, 4)),
            ("int32", (_ANCHORS,)),
            ("float32", (None, 4)),
            ("int32", (None,)),
            ("int32", (1,)),
        ),
    ),
    "webdataset": Workload(
        _captions, (("float32", (32, 32, 3)), ("uint8", (1,)), ("uint8", (None,)))
    ),
    "audio": Workload(
        _speech, (("float32", (20, None)), ("float32", (None,)), ("float32", ()), ("int32", (1,)))
    ),
    "volumes": Workload(_segmentation, (("float32", (2, 8, 16, 12)), ("uint8", (1, 8, 16, 12)))),
}
