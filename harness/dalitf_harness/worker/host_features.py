"""Finds out which of the `HOST_FEATURES` this host offers, and shares its memory among workers."""

import fcntl
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from dalitf_harness.host.machine import available_memory
from dalitf_harness.isolation.child_process import CallFailed, call_once
from dalitf_harness.isolation.network import enter_private_network

LARGE_MEMORY = 10 << 30
# TensorFlow's libraries, thread stacks and arenas reserve far more addresses than they use.
_LARGE_ADDRESS_SPACE = 32 << 30


def missing_features(allow_host_network: bool) -> tuple[str, ...]:
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    has_addresses = not any(0 <= limit < _LARGE_ADDRESS_SPACE for limit in limits)
    offered = {
        "network": allow_host_network or has_private_network(),
        "memory": has_addresses and available_memory() >= LARGE_MEMORY,
    }
    return tuple(feature for feature, is_offered in offered.items() if not is_offered)


@cache
def has_private_network() -> bool:
    try:
        call_once(enter_private_network, limit=60, scale=1)
    except CallFailed:
        return False
    return True


@contextmanager
def large_memory_lock(folder: Path) -> Iterator[None]:
    """Waits until no other worker holds the lock on `folder`, which all workers of a host share."""
    lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)
