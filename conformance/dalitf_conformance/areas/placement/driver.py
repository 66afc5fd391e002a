"""Asks the CUDA driver about this process's use of the GPU. Other processes do not count."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dalitf_harness.host.gpus import call_driver

_PAGE = 2 << 20
_MEMORY_TYPE, _MAPPED = 2, 13
_DEVICE_MEMORY = 2


def has_context() -> bool:
    """Whether anything in this process has started to use the first GPU."""
    flags, active = ctypes.c_uint(), ctypes.c_int()
    call_driver("cuInit", 0)
    call_driver(
        "cuDevicePrimaryCtxGetState", _first_gpu(), ctypes.byref(flags), ctypes.byref(active)
    )
    return bool(active.value)


def device_bytes() -> int:
    """The GPU memory mapped into this process, by whichever allocator, in pages of 2 MiB.

    The card's free memory depends on its other users, and NVML cannot identify processes in a
    container. But GPU memory occupies addresses of the process, and the driver knows which ones.
    """
    query = ctypes.CDLL("libcuda.so.1").cuPointerGetAttributes
    kind, mapped = ctypes.c_uint(), ctypes.c_uint()
    attributes = (ctypes.c_int * 2)(_MEMORY_TYPE, _MAPPED)
    answers = (ctypes.c_void_p * 2)(ctypes.addressof(kind), ctypes.addressof(mapped))
    pages = 0
    with _context():
        for address in _page_addresses():
            kind.value = mapped.value = 0
            query(2, attributes, answers, ctypes.c_uint64(address))
            pages += kind.value == _DEVICE_MEMORY and mapped.value != 0
    return pages * _PAGE


def _page_addresses() -> Iterator[int]:
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        start, end = (int(bound, 16) for bound in line.split()[0].split(b"-"))
        yield from range(start + -start % _PAGE, end, _PAGE)


@contextmanager
def _context() -> Iterator[None]:
    gpu, context = _first_gpu(), ctypes.c_void_p()
    call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), gpu)
    call_driver("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        call_driver("cuCtxPopCurrent_v2", ctypes.byref(context))
        call_driver("cuDevicePrimaryCtxRelease_v2", gpu)


def _first_gpu() -> ctypes.c_int:
    gpu = ctypes.c_int()
    call_driver("cuDeviceGet", ctypes.byref(gpu), 0)
    return gpu
