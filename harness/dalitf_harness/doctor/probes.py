"""Probes, which run in children of a process that has imported TensorFlow and DALI."""

import ctypes
import io
import os
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from nvidia.dali import Pipeline, fn
from PIL import Image

from dalitf_harness.config.settings import Settings
from dalitf_harness.host.cuda_libraries import unopened_libraries
from dalitf_harness.host.gpus import driver_problem
from dalitf_harness.isolation.child_process import CallFailed, call_once
from dalitf_harness.subject.loading import load_subject
from dalitf_harness.workloads.batch_sources import PluginSource, StandaloneSource
from dalitf_harness.workloads.tasks import TASKS


def error_of(settings: Settings, limit: float, probe: Callable[..., None], *args: object) -> str:
    try:
        call_once(probe, *args, limit=limit, scale=settings.timeout_scale)
    except CallFailed as failure:
        return str(failure)
    return ""


def run_dali(device: str) -> None:
    StandaloneSource(TASKS["tiny"], device).next_arrays()


def run_bridge(settings: Settings, device: str) -> None:
    expected = StandaloneSource(TASKS["tiny"], device).next_arrays()
    actual = PluginSource(TASKS["tiny"], device, load_subject(settings).api).next_arrays()
    if len(actual) != len(expected) or not all(map(np.array_equal, actual, expected)):
        raise AssertionError("its first batch is not the one that DALI alone gives")


def decode_on_gpu() -> None:
    jpeg = io.BytesIO()
    Image.new("RGB", (64, 64)).save(jpeg, "JPEG")
    batch = [np.frombuffer(jpeg.getvalue(), np.uint8).copy()]
    pipeline = Pipeline(batch_size=1, num_threads=1, device_id=0)
    with pipeline:
        pipeline.set_outputs(fn.decoders.image(fn.external_source(lambda: batch), device="mixed"))
    pipeline.build()
    pipeline.run()[0].as_cpu()


def has_gpu_when_unhidden() -> bool:
    del os.environ["CUDA_VISIBLE_DEVICES"]
    return driver_problem(1) is None


def cuda_of_tensorflow() -> tuple[bool, list[str]]:
    """Whether TensorFlow was built with CUDA, and the libraries that it cannot open."""
    if not tf.test.is_built_with_cuda():
        return False, []
    tf.config.list_physical_devices("GPU")
    return True, unopened_libraries(tf.sysconfig.get_build_info())


def newest_cuda_of_driver() -> int:
    """The major version."""
    version = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000
