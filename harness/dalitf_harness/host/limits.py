"""Finds limits of the host that are low enough to make a correct plugin fail."""

import math
import os
import resource
import shutil
from collections.abc import Iterator
from contextlib import suppress

import psutil

from dalitf_harness.host import cgroups
from dalitf_harness.host.machine import available_memory

_MIB = 1 << 20
# The limit, its name, its flag of `ulimit`, the value that is enough, and the unit with its size.
_RESOURCE_LIMITS = (
    (resource.RLIMIT_NOFILE, "open files", "n", 1024, "", 1),
    (resource.RLIMIT_AS, "address space", "v", 65536, " MiB", _MIB),
    (resource.RLIMIT_DATA, "data", "d", 32768, " MiB", _MIB),
    (resource.RLIMIT_FSIZE, "file size", "f", 1024, " MiB", _MIB),
    (resource.RLIMIT_STACK, "stack size", "s", 2, " MiB", _MIB),
    (resource.RLIMIT_CPU, "CPU time", "t", 3600, " s", 1),
)
_ENOUGH_MEMORY = 1024 * _MIB
_ENOUGH_SHARED_MEMORY = 32 * _MIB


def low_limits() -> Iterator[str]:
    for kind, name, flag, enough, unit, size in _RESOURCE_LIMITS:
        if (limit := _soft_limit(kind) / size) < enough:
            yield (
                f"the limit on {name} is {limit:g}{unit}: raise it to {enough}{unit} "
                f"(ulimit -{flag})"
            )
    # Some of TensorFlow's thread pools have a thread for each core.
    enough = 256 + 4 * len(os.sched_getaffinity(0))
    if (threads := _free_threads()) < enough:
        yield (
            f"only {max(0, threads):g} more processes and threads may start: allow {enough} "
            "(ulimit -u, or the container's pids limit)"
        )
    if (memory := available_memory()) < _ENOUGH_MEMORY:
        yield f"only {memory // _MIB} MiB of memory is available"
    if _free_shared_memory() < _ENOUGH_SHARED_MEMORY:
        yield f"/dev/shm is read-only, absent or has less than {_ENOUGH_SHARED_MEMORY // _MIB} MiB"


def allow_own_access() -> None:
    """Changes a umask that would keep this user from using the files that the run makes."""
    os.umask(os.umask(0) & ~0o700)


def _soft_limit(kind: int) -> float:
    limit = resource.getrlimit(kind)[0]
    return math.inf if limit == resource.RLIM_INFINITY else limit


def _free_threads() -> float:
    """The user's limit counts the threads of all of that user's processes."""
    limit = _soft_limit(resource.RLIMIT_NPROC)
    if limit < math.inf:
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                limit -= process.num_threads() if process.uids().real == os.getuid() else 0
    return min(limit, cgroups.free_threads())


def _free_shared_memory() -> int:
    return shutil.disk_usage("/dev/shm").free if os.access("/dev/shm", os.W_OK) else 0
