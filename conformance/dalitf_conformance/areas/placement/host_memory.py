"""Detects a batch that passes through the host: it raises the process's peak memory by its size."""

import resource
from collections.abc import Callable
from typing import TypeVar

from dalitf_conformance.areas.placement.grids import Grids

T = TypeVar("T")
MIB = 1 << 20


def without_host_copy(fetch: Callable[[Grids], T], grids: Grids, advice: str = "") -> T:
    """`fetch(grids)`, which must not raise the peak. A small batch first loads all code."""
    fetch(Grids(256))
    before = _peak_bytes()
    result = fetch(grids)
    growth = _peak_bytes() - before
    assert growth < grids.batch_bytes // 2, (
        f"peak host memory: expected no growth for a batch of {grids.batch_bytes // MIB} MiB "
        f"made on the GPU, got {growth // MIB} MiB{advice}"
    )
    return result


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
