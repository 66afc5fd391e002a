"""The threads that DALI starts, which show how it was configured."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from nvidia.dali import Pipeline, fn

from dalitf_conformance.support.bridge import Bridge, Dataset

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


def plain(bridge: Bridge, **options: Any) -> Pipeline:
    return bridge.pipeline(fn.random.uniform, 2, **options)


def threads_alone(bridge: Bridge, **options: Any) -> Counter[str]:
    def start() -> Pipeline:
        pipeline = plain(bridge, **options)
        pipeline.build()
        pipeline.run()
        return pipeline

    start()  # Threads that DALI starts once for the process must not be counted.
    threads = dali_threads(start)
    assert threads, "DALI's threads cannot be identified by their names on this system"
    return threads


def threads_of(bridge: Bridge, dataset: Dataset) -> Counter[str]:
    def start() -> Iterator[Any]:
        iterator = bridge.iterate(dataset)
        bridge.step(iterator, 1)
        return iterator

    return dali_threads(start)


def other_threads_sleep() -> bool:
    return all(state == "S" for _, state in _states({_TASKS / str(threading.get_native_id())}))


def _states(ignored: set[Path]) -> list[tuple[str, str]]:
    found = []
    for task in sorted(set(_TASKS.iterdir()) - ignored):
        with suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = (task / "stat").read_text().partition("(")[2].rpartition(") ")
            found.append((name, rest[:1]))
    return found
