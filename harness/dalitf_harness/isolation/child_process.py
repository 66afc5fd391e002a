"""Calls functions in one forked child, which keeps its state between calls."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from dalitf_harness.isolation.child import Child
from dalitf_harness.isolation.clock import slowness
from dalitf_harness.isolation.messages import JobResult, SiblingJob

T = TypeVar("T")


class CallFailed(Exception):
    """The function raised, crashed or hung. The child has been stopped."""

    def __init__(self, outcome: JobResult) -> None:
        super().__init__(outcome.message)
        self.outcome = outcome


class ChildProcess(Child):
    """`scale` multiplies every time limit. Arguments and values must be picklable."""

    def __init__(self, scale: float) -> None:
        self._scale = scale * slowness()
        super().__init__(_reject_sibling_job)

    def __enter__(self) -> "ChildProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(self, function: Callable[..., T], *args: object, limit: float) -> T:
        result = self.run(pickle.dumps(partial(function, *args)), limit * self._scale)
        if result.status != "passed":
            raise CallFailed(result)
        value: T = pickle.loads(result.value)
        return value


def call_once(function: Callable[..., T], *args: object, limit: float, scale: float) -> T:
    with ChildProcess(scale) as child:
        return child.call(function, *args, limit=limit)


def _reject_sibling_job(_: SiblingJob) -> JobResult:
    return JobResult("not_run", "this child cannot start a sibling process")
