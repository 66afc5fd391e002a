"""Time limits that a slow or busy host does not trip."""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from dalitf_harness.isolation.processes import descendants

TICK = 0.25
_CALIBRATION_SECONDS = 0.02


@cache
def slowness() -> float:
    """How many times slower than a current server core this one is, and at least 1."""
    started = time.thread_time()
    sum(number * number for number in range(300_000))
    return max(1.0, (time.thread_time() - started) / _CALIBRATION_SECONDS)


class Clock:
    """Counts the time in which a process ran or was blocked, but not its wait for a free core."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._threads: dict[str, tuple[float, float]] | None = None
        self.restart()

    def restart(self) -> None:
        self._charged = 0.0
        self._last = time.monotonic()
        self._threads = None

    def read(self) -> float:
        passed = time.monotonic() - self._last
        if passed < TICK:
            return self._charged
        self._last += passed
        before, self._threads = self._threads, self._schedules()
        if before is not None:
            ran = waited = 0.0
            for thread, (running, waiting) in self._threads.items():
                ran_before, waited_before = before.get(thread, (0.0, 0.0))
                ran += running - ran_before
                waited += waiting - waited_before
            # A long gap means that the whole run was suspended.
            self._charged += min(max(passed - waited, ran), passed, 4 * TICK)
        return self._charged

    def _schedules(self) -> dict[str, tuple[float, float]]:
        """Seconds on a core and in its queue, by thread. Empty where the kernel does not tell."""
        found = {}
        for pid in (self._pid, *(process.pid for process in descendants(self._pid))):
            with suppress(OSError):
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    with suppress(OSError, ValueError):
                        running, waiting, _ = (thread / "schedstat").read_bytes().split()
                        found[thread.name] = (int(running) / 1e9, int(waiting) / 1e9)
        return found
