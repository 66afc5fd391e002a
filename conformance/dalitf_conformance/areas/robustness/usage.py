"""The memory, threads and file descriptors that this process uses."""

import ctypes
import os
from pathlib import Path

from dalitf_conformance.support.growth import Meter

_LIBC = ctypes.CDLL(None)
_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
# Before 2.33, glibc counts in 32 bits, which is enough for a process of this size.
_WIDE = hasattr(_LIBC, "mallinfo2")


class _HeapTotals(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t if _WIDE else ctypes.c_uint) for name in _FIELDS.split()
    )


def meters(heap_allowance: int, resident_slack: int = 1 << 20) -> list[Meter]:
    """The heap's own count shows a slow leak; resident memory shows one that bypasses malloc."""
    return [
        Meter("bytes in use on the heap", _heap_bytes, heap_allowance),
        Meter("bytes of resident memory", _resident_bytes, heap_allowance + resident_slack),
        Meter("threads", lambda: _entries("task"), 0),
        Meter("file descriptors", lambda: _entries("fd"), 0),
    ]


def _heap_bytes() -> int:
    query = _LIBC["mallinfo2" if _WIDE else "mallinfo"]
    query.restype = _HeapTotals
    totals = query()
    return int(totals.uordblks + totals.hblkhd)


def _resident_bytes() -> int:
    # Free memory that malloc keeps grows with the number of its arenas, and so of the cores.
    _LIBC.malloc_trim(ctypes.c_size_t(0))
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _entries(folder: str) -> int:
    return sum(1 for _ in Path("/proc/self", folder).iterdir())
