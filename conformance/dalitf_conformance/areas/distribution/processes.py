"""Runs the workers of a distributed program, each in its own process."""

import math
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import Any, TypeVar

from dalitf_conformance.support.bridge import Bridge, Device, current_bridge
from dalitf_harness import context
from dalitf_harness.isolation.child_main import SiblingEnded
from dalitf_harness.isolation.child_process import CallFailed, ChildProcess

T = TypeVar("T")


class Workers:
    """Forks of this process, which keep their state between calls.

    Create them before the first op: neither TensorFlow's runtime nor CUDA survives a fork.
    """

    def __init__(self, bridge: Bridge, count: int) -> None:
        self._device = bridge.device
        self._children = [ChildProcess(scale=1) for _ in range(count)]

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.stop()

    def call(self, function: Callable[..., T], *args: Any) -> list[T]:
        """Runs `function(bridge, number, *args)` in all workers at the same time.

        The check ends like the first worker that fails. The check's time limit covers the workers.
        """
        context.note(f"Waiting for {len(self._children)} workers in `{function.__name__}`")
        with ThreadPoolExecutor(len(self._children)) as threads:
            calls = [
                threads.submit(child.call, _run, function, self._device, n, *args, limit=math.inf)
                for n, child in enumerate(self._children)
            ]
            for call in as_completed(calls):
                if error := call.exception():
                    # The others may be waiting for the failed worker.
                    for child in self._children:
                        child.send_signal(signal.SIGKILL)
                    if not isinstance(error, CallFailed):
                        raise error
                    message = f"worker {calls.index(call)}: {error.outcome.message}"
                    raise SiblingEnded(replace(error.outcome, message=message))
        results: list[Any] = [call.result() for call in calls]
        return results


def _run(function: Callable[..., T], device: Device, *args: Any) -> T:
    return function(current_bridge().on(device), *args)
