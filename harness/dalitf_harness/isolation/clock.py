"""Measures time so that a slow or busy host does not cause a timeout."""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from dalitf_harness.isolation.processes import process_tree

TICK = 0.25
_CALIBRATION_SECONDS = 0.02


@cache
def slowness() -> float:
    """How many times slower than a current server core this one is, and at least 1."""
    started = time.thread_time()
    sum(number * number for number in range(300_000))
    return max(1.0, (time.thread_time() - started) / _CALIBRATION_SECONDS)


class Clock:
    """Counts the time in which a process ran or was blocked, but not its wait for a free core.

    It starts after `delay` seconds. Reading every thread's times is slow, and most jobs end sooner.
    """

    def __init__(self, pid: int, delay: float = 0.0) -> None:
        self._pid = pid
        self._delay = delay
        self._threads: dict[str, tuple[float, float]] | None = None
        self.restart()

    def restart(self) -> None:
        self._counted = 0.0
        self._last = time.monotonic() + self._delay
        self._threads = None

    def read(self) -> float:
        elapsed = time.monotonic() - self._last
        if elapsed < TICK:
            return self._counted
        self._last += elapsed
        before, self._threads = self._threads, self._thread_times()
        if before is not None:
            ran = waited = 0.0
            for thread, (running, waiting) in self._threads.items():
                ran_before, waited_before = before.get(thread, (0.0, 0.0))
                ran += running - ran_before
                waited += waiting - waited_before
            # A long gap means that the whole run was suspended.
            self._counted += min(max(elapsed - waited, ran), elapsed, 4 * TICK)
        return self._counted

    def _thread_times(self) -> dict[str, tuple[float, float]]:
        """Each thread's seconds of running and of waiting for a core, if the kernel gives them."""
        found = {}
        for pid in process_tree(self._pid):
            with suppress(OSError):
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    with suppress(OSError, ValueError):
                        running, waiting, _ = (thread / "schedstat").read_bytes().split()
                        found[thread.name] = (int(running) / 1e9, int(waiting) / 1e9)
        return found
