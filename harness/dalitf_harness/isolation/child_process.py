"""Calling functions in one forked child, whose state lasts from call to call."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from dalitf_harness.isolation.child import Child
from dalitf_harness.isolation.clock import slowness
from dalitf_harness.isolation.messages import JobResult, SiblingJob

T = TypeVar("T")


class CallFailed(Exception):
    """The function raised, crashed or hung. The child is gone."""

    def __init__(self, outcome: JobResult) -> None:
        super().__init__(outcome.message)
        self.outcome = outcome


class ChildProcess(Child):
    """`scale` multiplies every time limit. Arguments and values must be picklable."""

    def __init__(self, scale: float) -> None:
        self._scale = scale * slowness()
        super().__init__(_refuse)

    def __enter__(self) -> "ChildProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(self, function: Callable[..., T], *args: object, limit: float) -> T:
        outcome = self.run(pickle.dumps(partial(function, *args)), limit * self._scale)
        if outcome.status != "passed":
            raise CallFailed(outcome)
        value: T = pickle.loads(outcome.value)
        return value


def call_once(function: Callable[..., T], *args: object, limit: float, scale: float) -> T:
    with ChildProcess(scale) as remote:
        return remote.call(function, *args, limit=limit)


def _refuse(_: SiblingJob) -> JobResult:
    return JobResult("not_run", "a remote call has no siblings")
