"""Small data sets in the file formats that training reads."""

import io
import json
import tarfile
import wave
from collections.abc import Callable
from functools import wraps
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.data import cached_folder, picture

SAMPLES = 10


def _written_once(fill: Callable[[Path], None]) -> Callable[[], Path]:
    # Such a path shows a plugin that handles the serialized pipeline as text.
    return wraps(fill)(lambda: cached_folder(f"{fill.__name__} (données)", fill))


def size_of(number: int) -> tuple[int, int]:
    """The height and width of an image. No two are equal."""
    return 40 + 7 * number, 96 - 5 * number


def jpeg(number: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture(number, *size_of(number))).save(file, "JPEG", quality=90)
    return file.getvalue()


@_written_once
def tfrecords(folder: Path) -> None:
    """`N.tfrecord` with DALI's index `N.idx`, for N in 0 and 1. Each has half of the samples."""
    for part, numbers in enumerate(np.split(np.arange(SAMPLES), 2)):
        offset, index = 0, []
        with tf.io.TFRecordWriter(str(folder / f"{part}.tfrecord")) as writer:
            for number in numbers.tolist():
                example = tf.train.Example()
                example.features.feature["image"].bytes_list.value.append(jpeg(number))
                example.features.feature["label"].int64_list.value.append(number)
                record = example.SerializeToString()
                writer.write(record)
                size = len(record) + 16  # A length and two checksums enclose it.
                index.append(f"{offset} {size}\n")
                offset += size
        (folder / f"{part}.idx").write_text("".join(index))


@_written_once
def coco(folder: Path) -> None:
    """JPEG files, and `instances.json` with one to four boxes for each."""
    images, boxes = [], []
    for number in range(SAMPLES):
        (folder / f"{number}.jpg").write_bytes(jpeg(number))
        height, width = size_of(number)
        images.append(
            {"id": number, "file_name": f"{number}.jpg", "height": height, "width": width}
        )
        for n in range(1 + number % 4):
            box = [2 + 5 * n, 3 + number, width // 2, height // 2 - n]
            boxes.append({"image_id": number, "category_id": 1 + (number + n) % 3, "bbox": box})
    categories = [{"id": n} for n in (1, 2, 3)]
    annotations = {"images": images, "annotations": boxes, "categories": categories}
    (folder / "instances.json").write_text(json.dumps(annotations))


@_written_once
def webdataset(folder: Path) -> None:
    """`0.tar`, with an image, a class and a caption for each sample."""
    with tarfile.open(folder / "0.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for number in range(SAMPLES):
            parts = {"jpg": jpeg(number), "cls": b"%d" % number, "txt": b"a picture" * (number + 1)}
            for extension, data in parts.items():
                member = tarfile.TarInfo(f"{number:04}.{extension}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))


@_written_once
def recordings(folder: Path) -> None:
    """WAV files of different lengths, each in the subfolder of its label."""
    for number in range(SAMPLES):
        (folder / str(number)).mkdir()
        with wave.open(str(folder / str(number) / "speech.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(noise("int16", (2000 + 370 * number,), number).tobytes())


@_written_once
def volumes(folder: Path) -> None:
    """`N_scan.npy` with two channels and `N_mask.npy` with one, in the layout CDHW."""
    for number in range(SAMPLES):
        extents = (10 + number, 20, 24 - number)
        np.save(
            folder / f"{number}_scan.npy", noise("int16", (2, *extents), number) / np.float32(8)
        )
        np.save(folder / f"{number}_mask.npy", noise("uint8", (1, *extents), number) % 3)
