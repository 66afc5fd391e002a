"""Keeps nvImageCodec's GPU codecs out of pipelines that decode on the CPU.

Each image decoder loads every codec, and one of them then starts the GPU's JPEG engine to see if it
exists. That takes half a second, and the driver does it for one process at a time.
"""

import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from dalitf_conformance.support.data import cached_folder

_VARIABLE = "NVIMGCODEC_EXTENSIONS_PATH"
_GPU_CODECS = ("libnvjpeg", "libnvtiff")


@cache
def hide_gpu_codecs() -> bool:
    """Returns False if the user has chosen the codecs, or if pip has installed none."""
    spec = importlib.util.find_spec("nvidia.nvimgcodec")
    codecs = list(Path(spec.origin).parent.glob("extensions/*")) if spec and spec.origin else []
    if _VARIABLE in os.environ or not codecs:
        return False

    def fill(folder: Path) -> None:
        for codec in codecs:
            if not codec.name.startswith(_GPU_CODECS):
                (folder / codec.name).symlink_to(codec)

    os.environ[_VARIABLE] = str(cached_folder("cpu-codecs", fill))
    return True


@contextmanager
def gpu_codecs() -> Iterator[None]:
    """A decoder that is built in this block has all codecs."""
    with pytest.MonkeyPatch.context() as patch:
        if hide_gpu_codecs():
            patch.delenv(_VARIABLE)
        yield
