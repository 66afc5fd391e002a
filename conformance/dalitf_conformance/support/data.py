"""Test data on disk, generated once per worker, and the DALI readers that deliver it."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from nvidia.dali import fn
from PIL import Image

from dalitf_conformance.support.arrays import Array, noise
from dalitf_harness import context


def cached_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder that `fill` writes once for all of the worker's processes. Do not change it."""
    folder = context.current().scratch / name
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        fill(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Another process may have written it meanwhile.
                raise
    return folder


def array_folder(samples: Iterable[Array]) -> Path:
    """One `.npy` file per sample, named in order."""
    arrays = [np.asarray(sample, order="C") for sample in samples]
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(array.reshape(-1).view("uint8").data)

    def fill(folder: Path) -> None:
        for number, array in enumerate(arrays):
            np.save(folder / f"{number:06}.npy", array)

    return cached_folder(digest.hexdigest()[:20], fill)


def read(samples: Iterable[Array], **options: Any) -> Any:
    """A DALI node that yields the samples in order, and repeats them.

    It is a real reader, so it takes `random_shuffle`, `shard_id`, `pad_last_batch` and the like.
    """
    return fn.readers.numpy(file_root=str(array_folder(samples)), **options)


def read_with_one_odd(usual: Array, odd: Array, position: int) -> Any:
    """A DALI node that yields `odd` at that position, and `usual` around it, from two files."""
    first, second = map(str, sorted(array_folder([usual, odd]).glob("*.npy")))
    return fn.readers.numpy(files=[first] * position + [second] + [first] * position)


def picture(number: int, height: int = 24, width: int = 32) -> Array:
    """A smooth RGB picture, on which JPEG decoders differ little."""
    corners = Image.fromarray(noise("uint8", (2, 2, 3), seed=number))
    return np.asarray(corners.resize((width, height), Image.Resampling.BILINEAR))


def image_folder(kind: Literal["png", "jpg"], count: int = 10) -> Path:
    """`picture(n)` in the subfolder n, so that `fn.readers.file` gives it the label n."""

    def fill(folder: Path) -> None:
        for number in range(count):
            (folder / f"{number:04}").mkdir()
            path = folder / f"{number:04}" / f"image.{kind}"
            Image.fromarray(picture(number)).save(path, quality=95, subsampling=0)

    return cached_folder(f"{kind}-{count}", fill)
