"""Asks the CUDA driver about this process's use of the GPU. Other processes do not count."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dalitf_harness.host.gpus import call_driver

_PAGE = 2 << 20
# DALI reserves hundreds of GiB of addresses, and maps memory into them in blocks of 64 MiB.
_LARGE_RANGE, _PAGES_IN_CHUNK = 64 << 30, 16
_MEMORY_TYPE, _ORDINAL, _MAPPED = 2, 9, 13
_DEVICE_MEMORY = 2


def has_context() -> bool:
    """Whether anything in this process has started to use the first GPU."""
    flags, active = ctypes.c_uint(), ctypes.c_int()
    call_driver("cuInit", 0)
    call_driver("cuDevicePrimaryCtxGetState", _handle(0), ctypes.byref(flags), ctypes.byref(active))
    return bool(active.value)


def device_bytes(gpu: int = 0) -> int:
    """That GPU's memory mapped into this process, by whichever allocator, in pages of 2 MiB.

    The card's free memory depends on its other users, and NVML cannot identify processes in a
    container. But GPU memory occupies addresses of the process, and the driver knows which ones.
    """
    holder_of = _holder_query()
    with _context(gpu):
        return _PAGE * sum(
            _count_pages(pages, lambda address: holder_of(address) == gpu)
            for pages in _address_ranges()
        )


def gpu_holding(capsule: object) -> int | None:
    """The GPU whose memory holds the data of a DLPack capsule, or None for host memory."""
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    # The address of the data is the first field of a DLPack tensor.
    address = ctypes.c_uint64.from_address(pointer_of(capsule, b"dltensor")).value
    ordinal = ctypes.c_int()
    if ctypes.CDLL("libcuda.so.1").cuPointerGetAttribute(
        ctypes.byref(ordinal), _ORDINAL, ctypes.c_uint64(address)
    ):
        return None  # The driver does not know the address.
    with _context(ordinal.value):
        return _holder_query()(address)


def _holder_query() -> Callable[[int], int | None]:
    """A function from an address to the GPU whose memory is mapped there."""
    query = ctypes.CDLL("libcuda.so.1").cuPointerGetAttributes
    kind, ordinal, mapped = ctypes.c_uint(), ctypes.c_int(), ctypes.c_uint()
    attributes = (ctypes.c_int * 3)(_MEMORY_TYPE, _ORDINAL, _MAPPED)
    answers = (ctypes.c_void_p * 3)(*map(ctypes.addressof, (kind, ordinal, mapped)))

    def holder_of(address: int) -> int | None:
        kind.value = mapped.value = 0
        query(3, attributes, answers, ctypes.c_uint64(address))
        return ordinal.value if kind.value == _DEVICE_MEMORY and mapped.value else None

    return holder_of


def _count_pages(pages: range, is_held: Callable[[int], bool]) -> int:
    """In a large range, a chunk whose first and last pages are free counts as free."""
    if len(pages) * _PAGE < _LARGE_RANGE:
        return sum(map(is_held, pages))
    chunks = (pages[n : n + _PAGES_IN_CHUNK] for n in range(0, len(pages), _PAGES_IN_CHUNK))
    return sum(sum(map(is_held, each)) for each in chunks if is_held(each[0]) or is_held(each[-1]))


def _address_ranges() -> Iterator[range]:
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        start, end = (int(bound, 16) for bound in line.split()[0].split(b"-"))
        yield range(start + -start % _PAGE, end, _PAGE)


@contextmanager
def _context(number: int) -> Iterator[None]:
    call_driver("cuInit", 0)
    gpu, context = _handle(number), ctypes.c_void_p()
    call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), gpu)
    call_driver("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        call_driver("cuCtxPopCurrent_v2", ctypes.byref(context))
        call_driver("cuDevicePrimaryCtxRelease_v2", gpu)


def _handle(number: int) -> ctypes.c_int:
    gpu = ctypes.c_int()
    call_driver("cuDeviceGet", ctypes.byref(gpu), number)
    return gpu
