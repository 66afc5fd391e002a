"""Builds a toy plugin that notes its TensorFlow. Under 2.12 it fails as a compiler would."""

import os
import sys
from importlib.metadata import version
from pathlib import Path

from wheels import write_wheel


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    tensorflow = version("tensorflow")
    with Path(os.environ["TOY_EVENTS"]).open("a") as events:
        print("build", tensorflow, file=events)
    if tensorflow.startswith("2.12"):
        sys.exit(f"noise\n{Path.cwd()}/helper.h:95:49: error: no member named 'message'\nnoise")
    files = {"built_for.txt": tensorflow, "cuda_home.txt": os.environ.get("CUDA_HOME", "")}
    prebuilt = Path("prebuilt/libdali_tf_2_15.so")
    files["libdali_tf_2_15.so" if prebuilt.exists() else "libdali_tf_current.so"] = ""
    return write_wheel(Path(wheel_directory), "nvidia-dali-tf-plugin-cuda120", "2.4.0", files).name
