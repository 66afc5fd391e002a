"""The threads that DALI starts, which show how it was configured."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_TASKS = Path("/proc/self/task")


def dali_threads(start: Callable[[], object]) -> Counter[str]:
    """The names of DALI's threads that exist while the result of `start` is alive."""
    before = set(_TASKS.iterdir())
    running = start()
    # A thread names itself when it first runs, so wait until all have run and gone to sleep.
    previous, current = None, _states(before)
    while current != previous or any(state != "S" for _, state in current):
        time.sleep(0.002)
        previous, current = current, _states(before)
    del running
    return Counter(name for name, _ in current if name.startswith("[DALI]"))


def _states(ignored: set[Path]) -> list[tuple[str, str]]:
    found = []
    for task in sorted(set(_TASKS.iterdir()) - ignored):
        with suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = (task / "stat").read_text().partition("(")[2].rpartition(") ")
            found.append((name, rest[:1]))
    return found
