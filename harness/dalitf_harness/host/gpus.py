"""Lists the host's GPUs, and explains why they cannot be used."""

import ctypes
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from dalitf_harness.host.cuda_libraries import unopened_libraries
from dalitf_reports.model.results import Gpu

_CUDA_ERROR_NO_DEVICE = 100


@cache
def installed_gpus() -> tuple[tuple[Gpu, ...], str]:
    """The GPUs that CUDA offers, and the driver's version. It starts no CUDA in this process."""
    script = Path(__file__).with_name("list_gpus.py")
    try:
        ctypes.CDLL("libcuda.so.1")
        listing = subprocess.check_output(
            [sys.executable, "-I", "-S", script], stderr=subprocess.DEVNULL, timeout=120
        )
    except (OSError, subprocess.SubprocessError):
        return (), ""
    gpus, driver = json.loads(listing)
    return tuple(Gpu(*fields) for fields in gpus), driver


def driver_problem(wanted: int) -> str | None:
    """Why the driver does not offer `wanted` GPUs. A process that calls this must not fork."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed (libcuda.so.1 cannot be opened)"
    count = ctypes.c_int(0)
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    if status not in (0, _CUDA_ERROR_NO_DEVICE):
        name = ctypes.c_char_p()
        cuda.cuGetErrorName(status, ctypes.byref(name))
        return f"the NVIDIA driver does not start: {(name.value or b'error').decode()} ({status})"
    if count.value >= wanted:
        return None
    found = f"{count.value} of the {wanted} GPUs asked for" if count.value else "no GPU"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:
        return f"CUDA_VISIBLE_DEVICES={visible!r} leaves {found}"
    return f"the NVIDIA driver finds {found}"


def call_driver(function: str, *arguments: object) -> None:
    if status := getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments):
        raise OSError(f"{function} failed with CUDA error {status}")


def tensorflow_gpu_problem(wanted: int) -> str | None:
    """Why TensorFlow does not see `wanted` GPUs. A process that calls this must not fork."""
    import tensorflow as tf

    if problem := driver_problem(wanted):
        return problem
    if not tf.test.is_built_with_cuda():
        return "this TensorFlow was built without CUDA: install 'tensorflow[and-cuda]'"
    seen = len(tf.config.list_physical_devices("GPU"))
    if seen >= wanted:
        return None
    if missing := unopened_libraries(tf.sysconfig.get_build_info()):
        return (
            f"TensorFlow could not open the CUDA libraries {', '.join(missing)}: "
            "install 'tensorflow[and-cuda]', or add their folders to LD_LIBRARY_PATH"
        )
    return (
        f"the driver offers the GPUs, but TensorFlow sees {seen} of {wanted}: "
        "TF_CPP_MIN_LOG_LEVEL=0 TF_CPP_MAX_VLOG_LEVEL=1 shows the reason"
    )
