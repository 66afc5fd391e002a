"""Which of nvImageCodec's codecs a real decoder loads."""

import os
import subprocess
import sys
from importlib.resources import files

PROGRAM = r"""
import io, pathlib, sys
import numpy as np
from nvidia.dali import Pipeline, fn, types
from PIL import Image
from dalitf_conformance.support import codecs
from dalitf_harness import context

def decode():
    jpeg = io.BytesIO()
    Image.new("RGB", (9, 7)).save(jpeg, "jpeg")
    with Pipeline(batch_size=1, num_threads=1, device_id=None) as pipeline:
        encoded = types.Constant(np.frombuffer(jpeg.getvalue(), "uint8"), device="cpu")
        pipeline.set_outputs(fn.decoders.image(encoded))
    assert pipeline.run()[0].as_array().shape == (1, 7, 9, 3)
    print("libnvjpeg_ext" in pathlib.Path("/proc/self/maps").read_text())

context.enter(context.Context(None, pathlib.Path(sys.argv[1])))
codecs.hide_gpu_codecs()
decode()
with codecs.gpu_codecs():
    decode()
decode()
"""


def has_nvjpeg(folder, **variables):
    command = [sys.executable, "-c", PROGRAM, str(folder)]
    return subprocess.check_output(command, env=os.environ | variables, text=True).split()


def test_only_a_decoder_that_asks_for_them_has_the_gpu_codecs(tmp_path):
    assert has_nvjpeg(tmp_path) == ["False", "True", "False"]


def test_a_users_choice_of_codecs_is_kept(tmp_path):
    installed = str(files("nvidia") / "nvimgcodec" / "extensions")
    assert has_nvjpeg(tmp_path, NVIMGCODEC_EXTENSIONS_PATH=installed) == ["True"] * 3
