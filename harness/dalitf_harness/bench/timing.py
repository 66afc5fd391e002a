"""The functions that run in a candidate's own process."""

import ctypes
import threading
import time
import zlib

import psutil

from dalitf_harness.config.settings import Settings
from dalitf_harness.host.gpus import call_driver
from dalitf_harness.subject.loading import load_subject
from dalitf_harness.workloads.batch_sources import PluginSource, StandaloneSource
from dalitf_harness.workloads.tasks import Task

# More than a pipeline's queues hold: batches that were made during the pause are not timed.
_UNTIMED_BATCHES = 6
_IDLE_LIMIT = 2.0
_source: PluginSource | StandaloneSource
_gpu_context: ctypes.c_void_p | None = None


def start(task: Task, device: str, plugin: Settings | None) -> None:
    global _source, _gpu_context
    _source = (
        PluginSource(task, device, load_subject(plugin).api)
        if plugin
        else StandaloneSource(task, device)
    )
    if device == "gpu":
        _gpu_context = _primary_context()


def fingerprints(count: int) -> list[str]:
    batches = (_source.next_arrays() for _ in range(count))
    found = [
        " and ".join(f"{a.dtype}{list(a.shape)} (CRC {zlib.crc32(a.data):08x})" for a in batch)
        for batch in batches
    ]
    _wait_until_idle()
    return found


def seconds_per_batch(count: int) -> float:
    pull = _source.pull
    with _source.scope():
        for _ in range(_UNTIMED_BATCHES):
            pull()
        _synchronize()
        started = time.perf_counter()
        for _ in range(count):
            pull()
        _synchronize()
        seconds = time.perf_counter() - started
    _wait_until_idle()
    return seconds / count


def _wait_until_idle() -> None:
    """Waits until prefetching has ended. Stopping the process would not stop work on the GPU."""
    deadline = time.monotonic() + _IDLE_LIMIT
    idle_polls = 0
    while idle_polls < 3 and time.monotonic() < deadline:
        time.sleep(0.002)
        idle_polls = 0 if _other_threads_run() else idle_polls + 1
    _synchronize()


def _other_threads_run() -> bool:
    others = (t.id for t in psutil.Process().threads() if t.id != threading.get_native_id())
    try:
        return any(psutil.Process(thread).status() == psutil.STATUS_RUNNING for thread in others)
    except psutil.NoSuchProcess:
        return True


def _primary_context() -> ctypes.c_void_p:
    """The CUDA context in which TensorFlow and DALI create their streams."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    call_driver("cuInit", 0)
    call_driver("cuDeviceGet", ctypes.byref(device), 0)
    call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context


def _synchronize() -> None:
    if _gpu_context:
        call_driver("cuCtxPushCurrent_v2", _gpu_context)
        call_driver("cuCtxSynchronize")
        call_driver("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))
